package mysql

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/winnow-project/winnow/table"
	"github.com/winnow-project/winnow/table/source"
)

// reader is what a follower remembers from one event to the next.
type reader struct {
	// transaction is where the current one starts, and row counts the table's rows in it.
	transaction coordinate
	row         uint32
	open        bool // it has a BEGIN, so a statement does not end it
	chunk       source.Chunk

	layout    *layout
	layoutKey []byte // the event that layout was made from
}

func (f *follower) handle(event *replication.BinlogEvent) error {
	header := event.Header
	logged := time.Unix(int64(header.Timestamp), 0)
	switch e := event.Event.(type) {
	case *replication.TableMapEvent:
		return f.mapTable(e, event.RawData)
	case *replication.RowsEvent:
		return f.applyRows(e, header.EventType, logged)
	case *replication.XIDEvent:
		return f.advance(header.LogPos, logged)
	case *replication.QueryEvent:
		return f.applyQuery(string(e.Schema), string(e.Query), header.LogPos, logged)
	case *replication.ExecuteLoadQueryEvent:
		if _, rest, found := bytes.Cut(event.RawData, []byte("LOAD DATA")); found {
			return f.applyQuery(f.table.database, "LOAD DATA"+string(rest), header.LogPos, logged)
		}
	case *replication.GTIDEvent, *replication.GtidTaggedLogEvent:
		f.begin(header, false)
	case *replication.MariadbGTIDEvent:
		f.begin(header, !e.IsStandalone())
	case *replication.TransactionPayloadEvent:
		for _, inner := range e.Events {
			if err := f.handle(inner); err != nil {
				return err
			}
		}
	case *replication.RotateEvent:
		if file := string(e.NextLogName); file != f.place.File {
			f.place.coordinate, f.place.Created = coordinate{File: file, Offset: uint32(e.Position)}, 0
			return f.advance(0, time.Time{})
		}
	case *replication.FormatDescriptionEvent:
		if f.place.Created != 0 && f.place.Created != header.Timestamp {
			return copyAgain(f.session.Stream, "binlog %s is not the file that was read before, so the server was reset or restored", f.place.File)
		}
		f.place.Created = header.Timestamp
		return f.advance(header.LogPos, time.Time{})
	case *replication.PreviousGTIDsEvent, *replication.MariadbGTIDListEvent, *replication.MariadbBinlogCheckPointEvent:
		return f.advance(header.LogPos, time.Time{})
	case *replication.HeartbeatEvent: // The server has nothing more to send.
		if !f.open && path.Base(e.Filename) == f.place.File {
			return f.advance(header.LogPos, time.Now())
		}
	default:
		switch header.EventType {
		case replication.XA_PREPARE_LOG_EVENT:
			return f.advance(header.LogPos, logged)
		case replication.INCIDENT_EVENT:
			return copyAgain(f.session.Stream, "the server reports that changes are missing from its binlog after %s", f.place.coordinate)
		}
	}
	return nil
}

// begin starts a transaction. Its own offset numbers its rows, so that a replay gives them the same positions.
func (f *follower) begin(header *replication.EventHeader, open bool) {
	f.transaction, f.row, f.open = coordinate{File: f.place.File, Offset: header.LogPos - header.EventSize}, 0, open
	f.chunk = source.Chunk{Mutations: f.chunk.Mutations[:0]}
}

func (f *follower) mapTable(event *replication.TableMapEvent, raw []byte) (err error) {
	if !f.table.is(string(event.Schema), string(event.Table)) {
		return nil
	}
	key := raw[replication.EventHeaderSize : len(raw)-replication.BinlogChecksumLength]
	if !bytes.Equal(key, f.layoutKey) {
		f.layout, err = f.loggedLayout(event)
		f.layoutKey = slices.Clone(key)
	}
	return err
}

func (f *follower) applyRows(event *replication.RowsEvent, eventType replication.EventType, logged time.Time) error {
	if len(event.Rows) == 0 {
		return nil
	}
	if eventType == replication.PARTIAL_UPDATE_ROWS_EVENT || slices.ContainsFunc(event.SkippedColumns, func(skipped []int) bool { return len(skipped) > 0 }) {
		return copyAgain(f.session.Stream, "the binlog at %s has only parts of rows; "+
			"no session that writes the table may change binlog_row_image or binlog_row_value_options", f.transaction)
	}
	images := 1
	if event.Type() == replication.EnumRowsEventTypeUpdate {
		images = 2
	}
	deleted := event.Type() == replication.EnumRowsEventTypeDelete
	for rows := range slices.Chunk(event.Rows, images) {
		f.row++
		stamp := table.Mutation{Time: logged, Position: f.transaction.position(f.session.Generation, f.row)}
		before, after := rows[0], rows[len(rows)-1]
		if deleted || images == 2 && !f.layout.sameID(before, after) {
			if id := f.layout.idOf(before); id != nil {
				f.chunk.Add(table.Mutation{ID: id, Delete: true, Time: stamp.Time, Position: stamp.Position})
			}
		}
		if !deleted {
			f.layout.read(after)
			f.layout.upsert(&f.chunk, stamp, func() string { return fmt.Sprintf("%s, row %d", f.transaction, f.row) })
		}
	}
	if f.chunk.Full() { // A large transaction goes in parts, and the place stays before it.
		return f.session.Submit(f.ctx, &f.chunk)
	}
	return nil
}

func (f *follower) applyQuery(database, query string, end uint32, logged time.Time) error {
	fills := func(column string) bool {
		_, mapped := f.mapping.Target(column)
		return mapped
	}
	switch s := classify(query, database, f.table, fills); {
	case s.effect == begins:
		f.open = true
	case s.effect == loses:
		return copyAgain(f.session.Stream, "the binlog has %s at %s. No row has been deleted here", s.what, f.transaction)
	case (s.effect == undoes || s.effect == aborts) && f.row > 0:
		return copyAgain(f.session.Stream, "the transaction at %s changed the table and has %s, so the binlog does not show what became of its rows", f.transaction, s.what)
	case s.effect == commits || s.effect == aborts:
		f.open = false
	case s.effect == mayHide && f.place.Doubt == nil:
		f.place.Doubt = new(f.transaction)
	case s.effect == rewrites:
		f.place.Offset, f.open = max(f.place.Offset, end), false
		if err := f.copyAfterChange(s.what); err != nil {
			return err
		}
	}
	if f.open {
		return nil
	}
	return f.advance(end, logged)
}
