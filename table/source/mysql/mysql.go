// Package mysql feeds a table from a table of a MySQL or MariaDB server.
//
// The binlog is followed from the start, while a copy of the existing rows runs beside it in chunks, with no long
// transaction. Two rules keep that consistent. Copied cells carry the position at which the copy began, so they yield
// to every row that the binlog has delivered since. And a chunk is written only once the binlog has been read up to
// the moment of its SELECT, so that no event older than a copied value is still to come.
package mysql

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/winnow-project/winnow/schema/config"
	"github.com/winnow-project/winnow/table/source"
)

// Source is the driver for one table of a server.
type Source struct {
	config.MySQL
	// Resolve completes the paths of TLS files.
	Resolve func(path string) string
}

// Kind implements source.Driver.
func (Source) Kind() string { return "mysql" }

// coordinate is a place between two transactions of the binlog.
type coordinate struct {
	File   string `json:"file"`
	Offset uint32 `json:"offset"`
}

func (c coordinate) String() string { return fmt.Sprintf("%s:%d", c.File, c.Offset) }

func (c coordinate) fileNumber() uint32 {
	number, _ := strconv.ParseUint(c.File[strings.LastIndexByte(c.File, '.')+1:], 10, 32)
	return uint32(number)
}

func (c coordinate) before(other coordinate) bool {
	return cmp.Or(cmp.Compare(c.fileNumber(), other.fileNumber()), cmp.Compare(c.Offset, other.Offset)) < 0
}

const positionBytes = 16

// position returns what orders the cells of a row: four big-endian 32-bit numbers, which are the generation, the
// file, the offset of the transaction and the row's place in it. Rows count from 1, and a copy has 0.
func (c coordinate) position(generation, row uint32) []byte {
	position := make([]byte, 0, positionBytes)
	for _, part := range [...]uint32{generation, c.fileNumber(), c.Offset, row} {
		position = binary.BigEndian.AppendUint32(position, part)
	}
	return position
}

// place is what the source stores with its rows.
type place struct {
	Server string `json:"server"`
	Table  string `json:"table"`
	coordinate
	// Created is the time in File's header, which tells it from a later file of the same name.
	Created uint32 `json:"created,omitempty"`
	// Fields, by column, and Zone are the mapping under which the rows were written.
	Fields map[string]string `json:"fields"`
	Zone   string            `json:"zone"`
	Copy   *copyPlace        `json:"copy,omitempty"`
	// Recopies counts the copies after the first.
	Recopies uint32 `json:"recopies,omitempty"`
	// Doubt is the first statement since the last copy began that may have changed the table without naming it.
	Doubt *coordinate `json:"doubt,omitempty"`
	// Unlogged is what server.unlogged returned.
	Unlogged *string `json:"unlogged,omitempty"`
}

// Run implements source.Driver.
func (s Source) Run(ctx context.Context, session *source.Session) error {
	f, err := s.prepare(ctx, session)
	if err == nil {
		err = session.SetHealth(ctx, nil)
	}
	if err == nil {
		err = f.run(ctx)
	}
	if errors.Is(err, errUnlogged) {
		err = errors.Join(err, rememberUnlogged(ctx, session, f))
	}
	return s.explain(err, session.Stream)
}

// prepare checks the server and the table, and works out where to start.
func (s Source) prepare(ctx context.Context, session *source.Session) (*follower, error) {
	server, err := s.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer server.close()
	f, err := newFollower(s, session, server)
	if err != nil {
		return nil, err
	}
	described, err := server.describe(f.mapping, session.Table.Schema)
	if err != nil {
		return nil, err
	}
	resumed, err := session.Resume(&f.place)
	if err != nil {
		return nil, err
	}
	zone := session.View.Location.String()
	if resumed {
		_, err = server.bytesAfter(f.place, session.Stream)
	} else {
		f.place = place{Server: server.identity(), Table: s.Table, Zone: zone}
		f.place.coordinate, err = server.visibleEnd()
	}
	if err != nil {
		return nil, err
	}
	switch {
	case !resumed:
		err = f.planCopy(described, copyPlace{Sweep: true, Asked: session.Generation > 0})
	case f.place.Copy != nil && f.place.Copy.Differs:
		err = hiddenChange(session.Stream, *f.place.Copy.Compares)
	case server.missedUpdates(f.place):
		err = f.planRecopy(described, "the server may have applied changes as a replica without logging them")
	case !maps.Equal(described.fields(), f.place.Fields) || zone != f.place.Zone:
		f.place.Zone = zone
		err = f.planRecopy(described, "its columns are mapped in another way")
	default:
		f.described = described
	}
	f.place.Unlogged = server.unlogged()
	if err == nil {
		f.goal, err = server.end()
	}
	return f, err
}

// Measure implements source.Driver.
func (s Source) Measure(ctx context.Context, stream *source.Stream, stored []byte) (source.Lag, error) {
	lag := source.Lag{Unit: "bytes", Copying: true}
	var at place
	if found, err := source.ReadPlace(stored, &at); err != nil || !found {
		return lag, cmp.Or(err, source.ErrNotStarted)
	}
	lag.Position, lag.Copying = at.String(), at.Copy != nil && at.Copy.Compares == nil
	server, err := s.connect(ctx)
	if err == nil {
		defer server.close()
		err = server.checkReplica()
	}
	if err == nil {
		lag.Behind, err = server.bytesAfter(at, stream)
	}
	return lag, s.explain(err, stream)
}
