package index

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/blevesearch/mmap-go"
)

// Storage holds the files of an index's packages. Implement it to read them from anywhere.
type Storage interface {
	// Locate returns how errors should name a file.
	Locate(name string) string
	// ReadFile returns a small file. One that is missing gives an error that is fs.ErrNotExist.
	ReadFile(name string) ([]byte, error)
	// Open opens a shard.
	Open(name string) (File, error)
}

// File is an open shard. If it also has a method Bytes() []byte, those are read in place.
type File interface {
	io.ReaderAt
	io.Closer
}

// Dir is the Storage in a local folder. It maps shards into memory.
type Dir string

// Locate implements Storage.
func (d Dir) Locate(name string) string { return filepath.Join(string(d), filepath.FromSlash(name)) }

// ReadFile implements Storage.
func (d Dir) ReadFile(name string) ([]byte, error) { return os.ReadFile(d.Locate(name)) }

// Open implements Storage.
func (d Dir) Open(name string) (File, error) { return MapFile(d.Locate(name)) }

// MapFile maps a local file into memory.
func MapFile(path string) (File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	if info.Size() == 0 { // Cannot be mapped. Reading it will say that it is too short.
		return file, nil
	}
	data, err := mmap.Map(file, mmap.RDONLY, 0)
	if err = errors.Join(err, file.Close()); err != nil {
		return nil, &os.PathError{Op: "map", Path: path, Err: err}
	}
	return &mappedFile{Reader: bytes.NewReader(data), data: data}, nil
}

type mappedFile struct {
	*bytes.Reader
	data mmap.MMap
}

func (m *mappedFile) Bytes() []byte { return m.data }
func (m *mappedFile) Close() error  { return m.data.Unmap() }
