package shard

import (
	"encoding/binary"
	"hash/crc32"
	"io"

	"github.com/zeebo/xxh3"
	"google.golang.org/protobuf/proto"

	"github.com/winnow-project/winnow/schema/pb"
)

// fileWriter checksums pages as they pass. It remembers its first error, so that encoding reads straight down.
type fileWriter struct {
	out       io.Writer
	offset    int64
	page      uint32 // The checksum of the unfinished page.
	checksums []byte
	err       error
}

func (w *fileWriter) write(data []byte) {
	w.emit(data)
	for len(data) > 0 {
		n := min(len(data), int(pageSize-w.offset%pageSize))
		w.page = crc32.Update(w.page, castagnoli, data[:n])
		data = data[n:]
		if w.offset += int64(n); w.offset%pageSize == 0 {
			w.endPage()
		}
	}
}

func (w *fileWriter) emit(data []byte) {
	if w.err == nil {
		_, w.err = w.out.Write(data)
	}
}

func (w *fileWriter) endPage() {
	w.checksums = binary.LittleEndian.AppendUint32(w.checksums, w.page)
	w.page = 0
}

// since returns the section from start up to here.
func (w *fileWriter) since(start int64) *pb.Section {
	return &pb.Section{Offset: start, Length: w.offset - start}
}

func (w *fileWriter) section(data []byte) *pb.Section {
	start := w.offset
	w.write(data)
	return w.since(start)
}

func (w *fileWriter) align(to int64) {
	w.write(make([]byte, (to-w.offset%to)%to))
}

func (w *fileWriter) finish(contents *pb.ShardContents) (*pb.ShardFile, error) {
	w.write(make([]byte, slack))
	if w.offset%pageSize != 0 {
		w.endPage()
	}
	tail, err := proto.MarshalOptions{Deterministic: true}.MarshalAppend(w.checksums, contents)
	if err != nil {
		return nil, err
	}
	checksum := xxh3.Hash(tail)
	tail = binary.LittleEndian.AppendUint64(tail, uint64(w.offset))
	tail = binary.LittleEndian.AppendUint64(tail, checksum)
	tail = append(binary.LittleEndian.AppendUint32(tail, Format), magic...)
	w.emit(tail)
	return &pb.ShardFile{Size: w.offset + int64(len(tail)), Checksum: checksum, Documents: contents.Documents}, w.err
}
