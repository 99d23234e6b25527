// Package shard writes and reads the files of an index package. A shard holds documents in id order,
// numbered from 0. It has no scores and no statistics of other shards, and its bytes depend on its
// documents alone.
package shard

import (
	"fmt"
	"hash/crc32"
	"runtime"
	"runtime/debug"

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
	// Format is the newest shard format.
	Format = 1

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

// Recover must be deferred around any use of a Reader. To keep error checks out of the hot loops, a Reader
// panics on damage, and this turns the panic into an error in *err.
func (r *Reader) Recover(err *error) {
	switch cause := recover().(type) {
	case nil:
	case *CorruptError:
		*err = cause
	case runtime.Error: // Offsets that pass their checksums and still lead nowhere.
		*err = &CorruptError{File: r.file.name, Cause: fmt.Errorf("%w\n%s", cause, debug.Stack())}
	default:
		panic(cause)
	}
}
