package rocksdb

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"sync"
	"sync/atomic"

	"github.com/winnow-project/winnow/table/store"
)

const (
	// rowBuckets is how many hashes of a row's key are told apart. Rows that share one push each other
	// out of the cache, and their writes conflict needlessly, which costs a retry.
	rowBuckets = 1 << 20

	// The pages last for some ten seconds of 15,000 writes a second. Deltas that fall further behind pay a seek for each row, and so fall behind more.
	cachePages     = 128
	cachePageBytes = 512 << 10
)

// recentRows knows when rows were last written, and keeps those that were last read as they are now. A write reads its row,
// and a delta soon reads it again. RocksDB's cache would keep a whole block for each, and still cost a seek.
//
// The rows are in a ring of pages, which the garbage collector need not look into.
//
//	row = string(key) uvarint(cells) (string(family) string(value))...
type recentRows struct {
	seed maphash.Seed
	// lastWrite has, by bucket, the commit that last wrote a row. It is set before that commit is visible.
	lastWrite []atomic.Uint64
	// lastIngest is the commit that may have written any row.
	lastIngest atomic.Uint64

	mutex sync.Mutex
	// An offset counts through all the pages that the ring ever had. Those before first are gone, as is 0.
	offsets    []int64 // by bucket
	first, end int64
	pages      [cachePages][]byte
	families   familyNames
	old, next  []store.Cell
	found      []byte
	encoded    []byte
}

func newRecentRows() *recentRows {
	return &recentRows{seed: maphash.MakeSeed(), lastWrite: make([]atomic.Uint64, rowBuckets), offsets: make([]int64, rowBuckets), first: 1, end: 1}
}

func (r *recentRows) bucket(key []byte) uint64 { return maphash.Bytes(r.seed, key) % rowBuckets }

// writtenSince reports whether a commit after the one that stamp counts may have written a row.
func (r *recentRows) writtenSince(bucket, stamp uint64) bool {
	return max(r.lastWrite[bucket].Load(), r.lastIngest.Load()) > stamp
}

// fill gives rows the cells that are kept for their keys, and returns the places of the others.
func (r *recentRows) fill(rows []store.Row) (missing []int) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	var copier rowCopier
	for i := range rows {
		if !r.find(r.bucket(rows[i].Key), rows[i].Key) {
			missing = append(missing, i)
			continue
		}
		for _, cell := range r.old {
			copier.cells = append(copier.cells, store.Cell{Family: cell.Family, Value: copier.copy(cell.Value)})
		}
		if count := len(copier.cells); len(r.old) > 0 {
			rows[i].Cells = copier.cells[count-len(r.old) : count : count]
		}
	}
	return missing
}

// keep takes some rows as the database had them, unless they have been written meanwhile.
func (r *recentRows) keep(rows []store.Row, places []int) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, i := range places {
		if bucket := r.bucket(rows[i].Key); !r.writtenSince(bucket, rows[i].Stamp) {
			r.put(bucket, rows[i].Key, rows[i].Cells, nil)
		}
	}
}

// apply makes the kept rows show a commit. Call it before a read can have that commit's stamp.
func (r *recentRows) apply(updates []*store.Update) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, update := range updates {
		bucket := r.bucket(update.Key)
		if !r.find(bucket, update.Key) {
			continue
		}
		old, next := r.old, r.next[:0]
		for _, cell := range update.Cells {
			for ; len(old) > 0 && old[0].Family <= cell.Family; old = old[1:] {
				if old[0].Family != cell.Family {
					next = append(next, old[0])
				}
			}
			if len(cell.Value) > 0 {
				next = append(next, cell)
			}
		}
		r.next = append(next, old...)
		r.put(bucket, update.Key, r.next, r.found)
	}
}

// forget is apply for a commit that may have written any row.
func (r *recentRows) forget(commit uint64) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.lastIngest.Store(commit)
	r.first = r.end
}

// find sets found to a row's bytes, and old to its cells, which are valid until the next put.
func (r *recentRows) find(bucket uint64, key []byte) bool {
	offset := r.offsets[bucket]
	if offset < r.first {
		return false
	}
	kept := r.pages[offset/cachePageBytes%cachePages][offset%cachePageBytes:]
	row := blockReader{rest: kept}
	if !bytes.Equal(row.string(), key) {
		return false
	}
	r.old, r.families.next = r.old[:0], 0
	for range row.number(cachePageBytes) {
		r.old = append(r.old, store.Cell{Family: r.families.intern(row.string()), Value: row.string()})
	}
	r.found = kept[:len(kept)-len(row.rest)]
	return true
}

// put overwrites the row's former bytes if it fits in them.
func (r *recentRows) put(bucket uint64, key []byte, cells []store.Cell, former []byte) {
	r.encoded = binary.AppendUvarint(appendString(r.encoded[:0], key), uint64(len(cells)))
	for _, cell := range cells {
		if len(r.encoded)+len(cell.Family)+len(cell.Value) > cachePageBytes/2 {
			r.offsets[bucket] = 0
			return
		}
		r.encoded = appendString(appendString(r.encoded, []byte(cell.Family)), cell.Value)
	}
	if len(r.encoded) <= len(former) {
		copy(former, r.encoded)
		return
	}
	size := int64(len(r.encoded))
	if left := cachePageBytes - r.end%cachePageBytes; size > left {
		r.end += left
	}
	page := r.end / cachePageBytes
	r.first = max(r.first, (page+1-cachePages)*cachePageBytes)
	if r.pages[page%cachePages] == nil {
		r.pages[page%cachePages] = make([]byte, cachePageBytes)
	}
	copy(r.pages[page%cachePages][r.end%cachePageBytes:], r.encoded)
	r.offsets[bucket], r.end = r.end, r.end+size
}
