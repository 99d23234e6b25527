package shard

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"sync"
	"sync/atomic"

	"github.com/zeebo/xxh3"
	"google.golang.org/protobuf/proto"

	"github.com/winnow-project/winnow/internal/version"
	"github.com/winnow-project/winnow/schema/pb"
)

// file gives out the bytes of a shard's sections, each page checked before its first use.
type file struct {
	name      string
	documents int64
	source    io.ReaderAt // Nil if data is mapped. Otherwise pages are read into data on demand.
	data      []byte
	checksums []byte
	checked   []atomic.Uint64 // A bit for each page, so that they stay in the cache.
	checking  sync.Mutex
}

func openFile(name string, source io.ReaderAt, want *pb.ShardFile) (*file, *pb.ShardContents, error) {
	damaged := func(cause error) (*file, *pb.ShardContents, error) {
		return nil, nil, &CorruptError{File: name, Cause: cause}
	}
	footerAt := want.Size - int64(footerSize)
	footer := make([]byte, footerSize)
	if n, err := source.ReadAt(footer, footerAt); n < footerSize {
		return damaged(fmt.Errorf("it is shorter than the %d bytes that its manifest lists: %w", want.Size, err))
	}
	if string(footer[footerMagicAt:]) != magic {
		return damaged(errors.New("it does not end as a shard does"))
	}
	format := int(binary.LittleEndian.Uint32(footer[footerFormatAt:]))
	if err := version.CheckFormat("shard "+name, format, Format); err != nil {
		return nil, nil, err
	}
	length := int64(binary.LittleEndian.Uint64(footer[footerLengthAt:]))
	pages := (length + pageSize - 1) / pageSize
	if format == 0 || length < slack || length > footerAt || length+pages*pageChecksumSize > footerAt {
		return damaged(errors.New("its footer is damaged"))
	}
	tail := make([]byte, footerAt-length)
	if n, err := source.ReadAt(tail, length); n < len(tail) {
		return damaged(err)
	}
	if sum := xxh3.Hash(tail); sum != binary.LittleEndian.Uint64(footer[footerChecksumAt:]) {
		return damaged(errors.New("its table of contents fails its checksum"))
	} else if sum != want.Checksum {
		return damaged(errors.New("it is not the file that its manifest lists"))
	}
	contents := &pb.ShardContents{}
	if err := proto.Unmarshal(tail[pages*pageChecksumSize:], contents); err != nil {
		return damaged(err)
	}
	f := &file{name: name, documents: contents.Documents, checksums: tail[:pages*pageChecksumSize], checked: make([]atomic.Uint64, pages/64+1)}
	if mapped, ok := source.(interface{ Bytes() []byte }); ok {
		f.data = mapped.Bytes()[:length:length]
	} else {
		f.source, f.data = source, make([]byte, length)
	}
	return f, contents, nil
}

// load returns length bytes at offset, followed by slack more.
func (f *file) load(offset, length int64) []byte {
	data := f.unchecked(offset, length)
	for page := offset / pageSize; page*pageSize < offset+length+slack; page++ {
		if !f.isChecked(page) {
			f.check(page)
		}
	}
	return data
}

// unchecked is load without the checksums, for prefetching.
func (f *file) unchecked(offset, length int64) []byte {
	Require(offset|length >= 0 && length <= int64(len(f.data))-slack-offset, "an offset leads outside it")
	return f.data[offset:][: length+slack : length+slack]
}

func (f *file) isChecked(page int64) bool { return f.checked[page>>6].Load()>>(page&63)&1 != 0 }

func (f *file) section(s *pb.Section) []byte { return f.load(s.GetOffset(), s.GetLength()) }

func (f *file) check(page int64) {
	start := page * pageSize
	data := f.data[start:min(start+pageSize, int64(len(f.data)))]
	if f.source != nil {
		f.checking.Lock()
		defer f.checking.Unlock()
		if f.isChecked(page) {
			return
		}
		if n, err := f.source.ReadAt(data, start); n < len(data) {
			f.fail(err)
		}
	}
	if crc32.Checksum(data, castagnoli) != binary.LittleEndian.Uint32(f.checksums[page*pageChecksumSize:]) {
		f.fail(fmt.Errorf("bytes %d to %d fail their checksum", start, start+int64(len(data))))
	}
	f.checked[page/64].Or(1 << (page % 64))
}

func (f *file) fail(cause error) { panic(&CorruptError{File: f.name, Cause: cause}) }
