package days

import (
	"cmp"
	"hash/crc32"
	"io"
	"slices"
	"sync"
	"unsafe"

	"github.com/winnow-project/winnow/profiling/internal/ids"
)

// writer writes the rows of a layer, for any number of stages at once. It holds only their different ids and texts.
type writer struct {
	table *Table
	ids   *ids.Dealer
	texts []*textColumn // by column

	writing  sync.Mutex
	out      io.Writer
	written  int64
	extents  [][]extent // by bucket
	segments uint32
	heads    []byte // of the segments
}

// textColumn numbers texts before it is known whether their rows are kept. It lists only those that are used.
type textColumn struct {
	*ids.Dealer
	marking sync.Mutex
	used    []bool
}

// newWriter lets the ids have some memory, and the texts half as much.
func newWriter(table *Table, memory int, out io.Writer) *writer {
	w := &writer{table: table, texts: make([]*textColumn, len(table.Columns)), out: out, extents: make([][]extent, table.Buckets)}
	count := 0
	for _, column := range table.Columns {
		count += oneIf(column.Text)
	}
	for i, column := range table.Columns {
		if column.Text {
			w.texts[i] = &textColumn{Dealer: ids.NewValueDealer(memory / 2 / count)}
		}
	}
	w.ids = ids.NewDealer(table.Buckets, memory)
	return w
}

func (t *textColumn) use(numbers []int64) {
	t.marking.Lock()
	defer t.marking.Unlock()
	t.used = append(t.used, make([]bool, t.Numbers(0)-len(t.used))...)
	for _, number := range numbers {
		t.used[number] = true
	}
}

// list has the empty text in place of each that is not used.
func (t *textColumn) list() (list []byte, err error) {
	t.use(nil)
	used := t.used[ids.FirstDealt:]
	err = ids.ReadList(slices.Concat(t.List(0)...), func(texts []ids.ID) {
		for i, text := range texts {
			if !used[i] {
				text = ids.ID{}
			}
			list = ids.AppendToList(list, text)
		}
		used = used[len(texts):]
	})
	return list, err
}

func (w *writer) addSegment(segment *encodedSegment) error {
	w.writing.Lock()
	defer w.writing.Unlock()
	for bucket, e := range segment.extents {
		if e.Length > 0 {
			e = section{w.written, int64(e.Length), e.Sum}.extent(w.segments)
			w.extents[bucket], w.written = append(w.extents[bucket], e), w.written+int64(e.Length)
		}
	}
	w.heads = append(w.heads, segment.head...)
	w.segments++
	_, err := w.out.Write(segment.data)
	return err
}

// add writes some pieces, one after another.
func (w *writer) add(pieces ...[]byte) (s section, err error) {
	w.writing.Lock()
	defer w.writing.Unlock()
	s.Offset = w.written
	for _, piece := range pieces {
		_, writeErr := w.out.Write(piece)
		s.Length, s.Sum, err = s.Length+int64(len(piece)), crc32.Update(s.Sum, castagnoli, piece), cmp.Or(err, writeErr)
	}
	w.written += s.Length
	return s, err
}

// finish writes the layer's sections.
func (w *writer) finish(buckets []bucketHead) (sections []section, err error) {
	add := func(pieces ...[]byte) {
		s, writeErr := w.add(pieces...)
		sections, err = append(sections, s), cmp.Or(err, writeErr)
	}
	for _, head := range buckets {
		add(head.encode())
	}
	for _, texts := range w.texts {
		if texts == nil {
			add()
			continue
		}
		list, listErr := texts.list()
		err = cmp.Or(err, listErr)
		add(list)
	}
	add(w.heads)
	return sections, err
}

const extentBytes = int(unsafe.Sizeof(extent{}))
