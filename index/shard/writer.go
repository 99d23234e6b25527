package shard

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/winnow-project/winnow/index/analysis"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/pb"
)

// Writer encodes documents into shard files, one after another, and keeps its memory between them.
type Writer struct {
	// Origins is about the shard at hand.
	Origins Origins

	config *pb.IndexConfig
	idKind schema.IDKind
	fields []fieldWriter
	stored *documentsWriter

	out       fileWriter
	documents int64
	lastID    schema.ID
	intIDs    []uint64
	textIDs   dictionaryWriter
	scratch   invertScratch
	reuse     reuse
	named     map[string][]byte
}

// Origins counts the values of text fields by where their terms came from.
type Origins struct{ Tokenized, Cached, Reused int64 }

type fieldWriter interface {
	reset()
	add(*Values) error
	write(*fileWriter, *invertScratch) *pb.FieldSections
}

// Analyzers returns the analyzer of each text field of an index, and nil for its other fields.
func Analyzers(config *pb.IndexConfig) ([]*analysis.Analyzer, error) {
	analyzers := make([]*analysis.Analyzer, len(config.Fields))
	byName := map[string]*analysis.Analyzer{}
	for i, field := range config.Fields {
		if field.Type != pb.IndexField_TEXT {
			continue
		}
		if byName[field.Analyzer] == nil {
			analyzer, err := analysis.New(field.Analyzer, analysis.Options{UserWords: config.UserWords, Version: int(config.AnalysisVersion)})
			if err != nil {
				return nil, fmt.Errorf("field %s: %w", field.Name, err)
			}
			byName[field.Analyzer] = analyzer
		}
		analyzers[i] = byName[field.Analyzer]
	}
	return analyzers, nil
}

// NewWriter returns a writer for an index's shards. Call Start before each.
func NewWriter(config *pb.IndexConfig, idKind schema.IDKind) (*Writer, error) {
	analyzers, err := Analyzers(config)
	if err != nil {
		return nil, err
	}
	w := &Writer{config: config, idKind: idKind}
	for i, field := range config.Fields {
		switch field.Type {
		case pb.IndexField_TEXT:
			w.fields = append(w.fields, newTextWriter(analyzers[i], &w.Origins))
		case pb.IndexField_KEYWORD:
			w.fields = append(w.fields, &keywordWriter{})
		case pb.IndexField_VECTOR:
			w.fields = append(w.fields, &vectorWriter{shard: w, config: field})
		default:
			w.fields = append(w.fields, &numberWriter{})
		}
	}
	w.stored, err = newDocumentsWriter(config, &w.reuse)
	return w, err
}

// Start begins a shard, abandoning any unfinished one.
func (w *Writer) Start(out io.Writer) {
	w.out, w.documents, w.intIDs = fileWriter{out: out}, 0, w.intIDs[:0]
	w.Origins, w.named = Origins{}, map[string][]byte{}
	w.reuse.reset()
	w.textIDs.reset()
	w.stored.reset()
	for _, field := range w.fields {
		field.reset()
	}
}

// Add encodes a document, whose id must be greater than the last. After an error the shard cannot be finished.
func (w *Writer) Add(document *Document) error {
	if w.documents > 0 && bytes.Compare(document.ID, w.lastID) <= 0 {
		w.out.err = fmt.Errorf("row %s comes after row %s", w.idKind.Format(document.ID), w.idKind.Format(w.lastID))
	}
	if w.out.err != nil {
		return w.out.err
	}
	w.documents++
	w.lastID = append(w.lastID[:0], document.ID...)
	if w.idKind == schema.IntIDs {
		w.intIDs = append(w.intIDs, binary.BigEndian.Uint64(document.ID))
	} else {
		w.textIDs.add(document.ID, 1, 0)
	}
	kept := w.reuse.add(w.config, document)
	for i, field := range w.fields {
		if text, isText := field.(*textWriter); isText && kept {
			text.keep(&document.Fields[i], earlierField{w.reuse.earlier.Field(i), &w.reuse})
		} else if err := field.add(&document.Fields[i]); err != nil {
			w.out.err = fmt.Errorf("row %s, field %s: %w", w.idKind.Format(document.ID), w.config.Fields[i].Name, err)
		}
	}
	w.stored.add(&w.out, document)
	return w.out.err
}

// Finish writes the rest of the shard and describes it, but for its name.
func (w *Writer) Finish() (_ *pb.ShardFile, err error) {
	if w.out.err != nil {
		return nil, w.out.err
	}
	if w.reuse.earlier != nil {
		defer w.reuse.earlier.Recover(&err)
	}
	contents := &pb.ShardContents{Documents: w.documents}
	w.stored.write(&w.out, contents)
	if w.idKind == schema.IntIDs {
		contents.IntIds = w.out.packed(w.intIDs)
	} else {
		contents.TextIds = w.textIDs.write(&w.out)
	}
	for _, field := range w.fields {
		contents.Fields = append(contents.Fields, field.write(&w.out, &w.scratch))
	}
	w.AddSection(textHashesSection, w.reuse.hashes)
	contents.Named = w.writeNamed()
	return w.out.finish(contents)
}
