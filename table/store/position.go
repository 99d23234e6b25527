package store

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Position is a place in one store's change log. Everyone but the store treats it as opaque.
type Position struct {
	Store   string   // the store's id, which is random and has no ':'
	Offsets []uint64 // for each partition of the log, how many changes come before
}

// IsZero reports whether p is no position at all.
func (p Position) IsZero() bool { return p.Store == "" }

// Equal reports whether p and q are the same place in the same log.
func (p Position) Equal(q Position) bool {
	return p.Store == q.Store && slices.Equal(p.Offsets, q.Offsets)
}

// SameLog reports whether p and q can be compared.
func (p Position) SameLog(q Position) bool {
	return p.Store == q.Store && len(p.Offsets) == len(q.Offsets)
}

// Since counts the changes that come before p but not before q. It is 0 for different logs.
func (p Position) Since(q Position) uint64 {
	if !p.SameLog(q) {
		return 0
	}
	var n uint64
	for i, offset := range p.Offsets {
		n += offset - min(offset, q.Offsets[i])
	}
	return n
}

// String returns the form that ParsePosition reads.
func (p Position) String() string {
	text := []byte(p.Store)
	for _, offset := range p.Offsets {
		text = strconv.AppendUint(append(text, ':'), offset, 10)
	}
	return string(text)
}

// ParsePosition reads "STORE:OFFSET[:OFFSET...]". The empty string is the zero position.
func ParsePosition(text string) (Position, error) {
	if text == "" {
		return Position{}, nil
	}
	parts := strings.Split(text, ":")
	p := Position{Store: parts[0]}
	for _, part := range parts[1:] {
		if offset, err := strconv.ParseUint(part, 10, 64); err == nil {
			p.Offsets = append(p.Offsets, offset)
		}
	}
	if p.IsZero() || len(p.Offsets) == 0 || len(p.Offsets) != len(parts)-1 {
		return Position{}, fmt.Errorf("%q is not a change log position", text)
	}
	return p, nil
}

// MarshalText implements encoding.TextMarshaler.
func (p Position) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *Position) UnmarshalText(text []byte) (err error) {
	*p, err = ParsePosition(string(text))
	return err
}

// The causes of a PositionError, for errors.Is.
var (
	ErrTrimmed = errors.New("the changes after it have been trimmed")
	ErrForeign = errors.New("it is from another store, or from before this one was recreated or restored")
)

// PositionError says that the log cannot be read from a position. Whoever holds that position has
// to start again from a new snapshot.
type PositionError struct {
	Position Position
	Trimmed  bool // or else the position is another store's
}

func (e *PositionError) Error() string {
	return fmt.Sprintf("cannot read the change log from position %q: %v; start again from a new snapshot",
		e.Position, e.Unwrap())
}

func (e *PositionError) Unwrap() error {
	if e.Trimmed {
		return ErrTrimmed
	}
	return ErrForeign
}

// Within returns a *PositionError unless p lies between the bounds of a log.
func (p Position) Within(first, end Position) error {
	switch {
	case !p.SameLog(end) || p.Since(end) > 0:
		return &PositionError{Position: p}
	case first.Since(p) > 0:
		return &PositionError{Position: p, Trimmed: true}
	}
	return nil
}

// PinPrefix starts the names of pins: marks that hold the text of a position, and keep the log
// readable from there.
const PinPrefix = "pin/"

// TrimLimit moves upTo back until it passes none of the pins.
func TrimLimit(upTo Position, pins map[string][]byte) (Position, error) {
	upTo.Offsets = slices.Clone(upTo.Offsets)
	for name, value := range pins {
		pin, err := ParsePosition(string(value))
		if err != nil {
			return Position{}, fmt.Errorf("mark %s: %w", name, err)
		}
		if !pin.SameLog(upTo) {
			continue
		}
		for i, offset := range pin.Offsets {
			upTo.Offsets[i] = min(upTo.Offsets[i], offset)
		}
	}
	return upTo, nil
}
