package sstio

import (
	"errors"
	"fmt"
	"strings"
)

// A CorruptError reports a snapshot that is damaged or incomplete, or that holds
// a key or cell that does not fit the table.
type CorruptError struct {
	File string // The file's URL; for a checkpoint, the folder's.
	Key  []byte // The key at or after which the damage lies, if one is known.
	Err  error
}

func (e *CorruptError) Error() string {
	if len(e.Key) == 0 {
		return fmt.Sprintf("%s: %v", e.File, e.Err)
	}
	return fmt.Sprintf("%s: at key %s: %v", e.File, quoteKey(e.Key), e.Err)
}

func (e *CorruptError) Unwrap() error { return e.Err }

func corruptf(file, format string, args ...any) error {
	return &CorruptError{File: file, Err: fmt.Errorf(format, args...)}
}

// unsupportedf refuses a sound input that cannot be read correctly.
func unsupportedf(file, format string, args ...any) error {
	return fmt.Errorf("%s: %s: %w", file, fmt.Sprintf(format, args...), errors.ErrUnsupported)
}

const holdsMergeOperands = "holds merge operands, which only its own merge operator can resolve; compact the database first"

// fromRocksDB classifies an error that RocksDB gave for file.
func fromRocksDB(file string, key []byte, err error) error {
	switch message := err.Error(); {
	case strings.HasPrefix(message, "Invalid argument") && strings.Contains(message, "merge_operator"):
		return unsupportedf(file, holdsMergeOperands)
	case strings.HasPrefix(message, "Invalid argument") && strings.Contains(message, "comparator"):
		return unsupportedf(file, "keys are not in byte order (%s)", message)
	case strings.HasPrefix(message, "Not implemented"):
		return unsupportedf(file, "%s", message)
	}
	return &CorruptError{File: file, Key: key, Err: err}
}

// quoteKey shows every byte that is not printable ASCII in hex, so that a binary id can be read off.
func quoteKey(key []byte) string {
	const maxShown = 200
	var b strings.Builder
	for _, c := range key[:min(len(key), maxShown)] {
		if c < ' ' || c > '~' || c == '"' || c == '\\' {
			fmt.Fprintf(&b, `\x%02x`, c)
		} else {
			b.WriteByte(c)
		}
	}
	return `"` + b.String() + `"`
}
