// Package extsort sorts more records than fit in memory. Writers spill sorted runs to one
// temporary file, and readers merge them.
package extsort

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"unsafe"

	"github.com/winnow-project/winnow/internal/prefetch"
)

// A run is a series of blocks of whole records:
//
//	record = length of key (4 bytes) | length of value (4) | key | sequence number (8) | value
//
// No key is a prefix of another, so key and big-endian sequence number compare as one string.
const (
	valueLengthAt = 4
	headerSize    = valueLengthAt + 4
	sequenceSize  = 8

	blockSize = 32 << 10
	writeSize = 1 << 20
	// recordsAhead is about how many records are copied while one is fetched from memory.
	recordsAhead = 8
)

type record []byte // starts at a record, and may go on past it

func (r record) keyEnd() int     { return headerSize + int(binary.LittleEndian.Uint32(r)) }
func (r record) key() []byte     { return r[headerSize:r.keyEnd()] }
func (r record) sortKey() []byte { return r[headerSize : r.keyEnd()+sequenceSize] }
func (r record) value() []byte   { return r[r.keyEnd()+sequenceSize : r.size()] }

func (r record) size() int {
	return r.keyEnd() + sequenceSize + int(binary.LittleEndian.Uint32(r[valueLengthAt:]))
}

// prefix settles most comparisons without a visit to the record.
func (r record) prefix() uint64 { return binary.BigEndian.Uint64(r[headerSize:]) }

type block struct {
	firstKey []byte
	offset   int64
	size     int
}

// Sorter holds the runs. Its file has no name, so even a killed process leaves nothing behind.
type Sorter struct {
	file     *os.File
	runBytes int

	mu   sync.Mutex
	size int64
	runs [][]block
}

// New returns a sorter that spills to dir, and whose writers each buffer about runBytes.
func New(dir string, runBytes int) (*Sorter, error) {
	file, err := os.CreateTemp(dir, "sort-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &Sorter{file: file, runBytes: runBytes}, nil
}

// Size returns the number of bytes in the runs, once the writers have been flushed.
func (s *Sorter) Size() int64 { return s.size }

// Close frees the file.
func (s *Sorter) Close() error { return s.file.Close() }

// Writer adds records on behalf of one goroutine.
type Writer struct {
	sorter  *Sorter
	records []byte
	entries []entry
	output  []byte
}

type entry struct {
	prefix  uint64
	at, end uint32
}

// NewWriter returns a writer, which must be flushed before the records are read.
func (s *Sorter) NewWriter() *Writer { return &Writer{sorter: s} }

// Add copies a record. Records with equal keys are ordered by sequence.
func (w *Writer) Add(key []byte, sequence uint64, value []byte) error {
	if need := len(w.records) + headerSize + len(key) + sequenceSize + len(value); need > cap(w.records) {
		if cap(w.records) >= w.sorter.runBytes {
			if err := w.Flush(); err != nil {
				return err
			}
		} else { // in few steps, as each one copies
			w.records = slices.Grow(w.records, min(max(8*need, writeSize), w.sorter.runBytes-len(w.records)))
		}
	}
	at := len(w.records)
	b := binary.LittleEndian.AppendUint32(w.records, uint32(len(key)))
	b = binary.LittleEndian.AppendUint32(b, uint32(len(value)))
	b = binary.BigEndian.AppendUint64(append(b, key...), sequence)
	w.records = append(b, value...)
	w.entries = append(w.entries, entry{record(w.records[at:]).prefix(), uint32(at), uint32(len(w.records))})
	return nil
}

// prefetch starts to bring the first lines of a record into the cache.
func (w *Writer) prefetch(e entry) {
	const lineSize = 64
	var lines [8]uintptr
	for i := range lines {
		lines[i] = uintptr(unsafe.Pointer(&w.records[min(e.at+uint32(i)*lineSize, e.end-1)]))
	}
	prefetch.Lines(lines[:])
}

// Flush writes the buffered records as a run.
func (w *Writer) Flush() error {
	if len(w.entries) == 0 {
		return nil
	}
	slices.SortFunc(w.entries, func(a, b entry) int {
		if a.prefix != b.prefix {
			return cmp.Compare(a.prefix, b.prefix)
		}
		return bytes.Compare(record(w.records[a.at:]).sortKey(), record(w.records[b.at:]).sortKey())
	})
	s := w.sorter
	s.mu.Lock()
	offset := s.size
	s.size += int64(len(w.records))
	s.mu.Unlock()

	var run []block
	for i, e := range w.entries {
		w.prefetch(w.entries[min(i+recordsAhead, len(w.entries)-1)])
		r := record(w.records[e.at:])
		if len(run) == 0 || run[len(run)-1].size >= blockSize {
			run = append(run, block{firstKey: bytes.Clone(r.key()), offset: offset + int64(len(w.output))})
		}
		run[len(run)-1].size += r.size()
		if w.output = append(w.output, r[:r.size()]...); len(w.output) >= writeSize || i == len(w.entries)-1 {
			if _, err := s.file.WriteAt(w.output, offset); err != nil {
				return fmt.Errorf("sort the input: %w", err)
			}
			offset += int64(len(w.output))
			w.output = w.output[:0]
		}
	}
	w.records, w.entries = w.records[:0], w.entries[:0]
	s.mu.Lock()
	defer s.mu.Unlock()
	s.runs = append(s.runs, run)
	return nil
}
