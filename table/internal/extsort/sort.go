// Package extsort sorts more records than fit in memory. Writers spill sorted runs to
// temporary files, and readers merge them.
package extsort

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"sync"
	"unsafe"

	"golang.org/x/sync/errgroup"

	"github.com/winnow-project/winnow/internal/hugepage"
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
	writeSize = 256 << 10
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

type run struct {
	file   *os.File
	blocks []block
}

// Sorter holds the runs. Its files have no names, so even a killed process leaves nothing behind.
type Sorter struct {
	dir      string
	runBytes int

	mu    sync.Mutex
	files []*os.File
	size  int64
	runs  []run
}

// New returns a sorter that spills to dir, and whose writers each buffer about runBytes.
func New(dir string, runBytes int) *Sorter { return &Sorter{dir: dir, runBytes: runBytes} }

// Size returns the number of bytes in the runs, once the writers have been flushed.
func (s *Sorter) Size() int64 { return s.size }

// Close frees the files. It closes them side by side, since the system takes a while to drop their pages.
func (s *Sorter) Close() error {
	var group errgroup.Group
	for _, file := range s.files {
		group.Go(file.Close)
	}
	return group.Wait()
}

func (s *Sorter) newFile() (*os.File, error) {
	file, err := os.CreateTemp(s.dir, "sort-")
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.files = append(s.files, file)
	return file, os.Remove(file.Name())
}

// Writer adds records on behalf of one goroutine.
type Writer struct {
	sorter *Sorter
	// Each writer has a file of its own, because the system lets only one write into a file at a time.
	file           *os.File
	written        int64
	records        []byte
	entries, spare []entry
	output         []byte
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
			w.records = append(hugepage.Make[byte](min(max(128*cap(w.records), writeSize), w.sorter.runBytes))[:0], w.records...)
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

// sort orders the entries by a radix sort of the bytes in which their prefixes differ, and then compares those that tie.
func (w *Writer) sort() {
	var differing uint64
	for _, e := range w.entries {
		differing |= e.prefix ^ w.entries[0].prefix
	}
	entries, spare := w.entries, slices.Grow(w.spare[:0], len(w.entries))[:len(w.entries)]
	for shift := 0; shift < 64; shift += 8 {
		if byte(differing>>shift) == 0 {
			continue
		}
		var next [256 + 1]int
		for _, e := range entries {
			next[int(byte(e.prefix>>shift))+1]++
		}
		for digit := range 256 {
			next[digit+1] += next[digit]
		}
		for _, e := range entries {
			digit := byte(e.prefix >> shift)
			spare[next[digit]] = e
			next[digit]++
		}
		entries, spare = spare, entries
	}
	w.entries, w.spare = entries, spare
	for start, end := 0, 1; start < len(entries); start, end = end, end+1 {
		for end < len(entries) && entries[end].prefix == entries[start].prefix {
			end++
		}
		if end-start > 1 {
			slices.SortFunc(entries[start:end], w.compare)
		}
	}
}

func (w *Writer) compare(a, b entry) int {
	return bytes.Compare(record(w.records[a.at:]).sortKey(), record(w.records[b.at:]).sortKey())
}

// Flush writes the buffered records as a run.
func (w *Writer) Flush() (err error) {
	if len(w.entries) == 0 {
		return nil
	}
	s := w.sorter
	if w.file == nil {
		if w.file, err = s.newFile(); err != nil {
			return fmt.Errorf("sort the input: %w", err)
		}
	}
	w.sort()
	var blocks []block
	for i, e := range w.entries {
		w.prefetch(w.entries[min(i+recordsAhead, len(w.entries)-1)])
		r := record(w.records[e.at:e.end])
		if len(blocks) == 0 || blocks[len(blocks)-1].size >= blockSize {
			blocks = append(blocks, block{firstKey: bytes.Clone(r.key()), offset: w.written + int64(len(w.output))})
		}
		blocks[len(blocks)-1].size += len(r)
		if w.output = append(w.output, r...); len(w.output) >= writeSize || i == len(w.entries)-1 {
			if _, err := w.file.Write(w.output); err != nil {
				return fmt.Errorf("sort the input: %w", err)
			}
			w.written += int64(len(w.output))
			w.output = w.output[:0]
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.runs, s.size = append(s.runs, run{w.file, blocks}), s.size+int64(len(w.records))
	w.records, w.entries = w.records[:0], w.entries[:0]
	return nil
}
