package main

import (
	"encoding/binary"
	"errors"
	"io"
	"math"
	"strconv"
	"sync"
	"time"

	"github.com/blevesearch/bleve/v2/analysis"
	"github.com/blevesearch/bleve/v2/document"
	index "github.com/blevesearch/bleve_index_api"
)

// Bleve filters by terms and returns values from stored fields, so unlike the other peers it needs both
// beside a column.
const (
	columnOptions = index.IndexField | index.StoreField | index.DocValues | index.SkipFreqNorm
	textOptions   = index.IndexField | index.StoreField | index.IncludeTermVectors // positions come with vectors
)

// A blockReader turns a corpus's blocks straight into documents, which spares Bleve's reflective mapping.
type blockReader struct {
	analyzer analysis.Analyzer
	mutex    sync.Mutex
	file     io.Reader
}

// next returns the documents of one block, or none at the end of the input.
func (r *blockReader) next() ([]*document.Document, error) {
	rest, err := r.read()
	if err != nil {
		return nil, err
	}
	number := func() uint64 {
		value := binary.LittleEndian.Uint64(rest)
		rest = rest[8:]
		return value
	}
	text := func() []byte {
		end := 4 + binary.LittleEndian.Uint32(rest)
		value := rest[4:end:end]
		rest = rest[end:]
		return value
	}
	var documents []*document.Document
	for len(rest) > 0 {
		doc := document.NewDocument(strconv.FormatUint(number(), 10))
		doc.AddField(document.NewNumericFieldWithIndexingOptions("views", nil, float64(number()), columnOptions))
		published, err := document.NewDateTimeFieldWithIndexingOptions("published", nil, time.Unix(int64(number()), 0), "", columnOptions)
		if err != nil {
			return nil, err
		}
		doc.AddField(published)
		doc.AddField(document.NewNumericFieldWithIndexingOptions("score", nil, math.Float64frombits(number()), columnOptions))
		doc.AddField(document.NewTextFieldWithIndexingOptions("category", nil, text(), columnOptions))
		doc.AddField(document.NewTextFieldCustom("title", nil, text(), textOptions, r.analyzer))
		doc.AddField(document.NewTextFieldCustom("body", nil, text(), textOptions, r.analyzer))
		documents = append(documents, doc)
	}
	return documents, nil
}

func (r *blockReader) read() ([]byte, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	var length uint32
	if err := binary.Read(r.file, binary.LittleEndian, &length); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	block := make([]byte, length)
	_, err := io.ReadFull(r.file, block)
	return block, err
}
