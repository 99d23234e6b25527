// Package shard writes and reads the files of an index package. A shard holds documents in id order,
// numbered from 0. It has no scores and no statistics of other shards, and its bytes depend on its
// documents alone.
package shard

import (
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/winnow-project/winnow/index/internal/bitpack"
)

// A shard file is
//
//	sections | padding | page checksums | contents | footer
//
// The contents are a pb.ShardContents, which says where each section is. Sections and padding are
// covered by a CRC-32C for each page, checked when the page is first read, so that opening a large
// shard is quick and yet no damaged byte is ever used. The footer is
//
//	u64 length of sections and padding | u64 XXH3 of page checksums and contents | u32 format | magic
//
// and numbers are little-endian. dictionary.go, filter.go, postings.go, column.go and documents.go describe their sections.
const (
	// Format is the newest shard format. Format 2 added coded blocks of stored text.
	Format = 2

	magic = "WNSH"

	footerLengthAt   = 0
	footerChecksumAt = footerLengthAt + 8
	footerFormatAt   = footerChecksumAt + 8
	footerMagicAt    = footerFormatAt + 4
	footerSize       = footerMagicAt + len(magic)

	pageSize         = 16 << 10
	pageChecksumSize = 4

	// slack is how far past its end a section may be loaded. The padding provides it for the last one.
	slack = 4 * bitpack.Slack
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// CorruptError reports a shard that is damaged or cannot be read.
type CorruptError struct {
	File  string
	Cause error
}

func (e *CorruptError) Error() string {
	return fmt.Sprintf("shard %s is unreadable: %v; restore the file or build the index again", e.File, e.Cause)
}

func (e *CorruptError) Unwrap() error { return e.Cause }

// damage says what is wrong with bytes that pass their checksums.
type damage string

// Require checks something that was read from a shard. To keep error results out of the hot loops, it panics.
func Require(holds bool, otherwise string) {
	if !holds {
		panic(damage(otherwise))
	}
}

// Recover must be deferred around any use of a Reader. It turns damage into a *CorruptError in *err.
func (r *Reader) Recover(err *error) {
	if cause := recover(); cause != nil {
		*err = r.file.explain(cause)
	}
}

// Read calls a function that uses the Reader, under Recover.
func (r *Reader) Read(use func()) (err error) {
	defer r.Recover(&err)
	use()
	return nil
}

// explain lets any panic go on that is not the file's fault.
func (f *file) explain(cause any) *CorruptError {
	switch cause := cause.(type) {
	case *CorruptError:
		return cause
	case damage:
		return &CorruptError{File: f.name, Cause: errors.New(string(cause))}
	case interface{ Addr() uintptr }: // A fault in mapped memory.
		return &CorruptError{File: f.name, Cause: errors.New("it was cut short, or its disk failed, while it was open")}
	}
	panic(cause)
}
