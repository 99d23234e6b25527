package indexer

import (
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"runtime"

	"github.com/winnow-project/winnow/index"
	"github.com/winnow-project/winnow/index/shard"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/pb"
	"github.com/winnow-project/winnow/sstio"
	"github.com/winnow-project/winnow/table"
)

// The functions of this file read nothing of a pending package that changes, so they may run beside other work on it.

const (
	lookUpRows = 1024
	// After this many documents a merge lets other goroutines run. Left to the scheduler it would keep a core
	// for 10 ms at a time, and a delta would wait that long after each of its calls into RocksDB or the kernel.
	documentsPerTurn = 16
)

var errNoMore = errors.New("no more rows")

// encodeRows looks up rows, whose ids are in order, and writes the shards of those that have documents,
// but for the documents that amend takes. It may be nil.
func (p *pending) encodeRows(ctx context.Context, files *fileNamer, ids []schema.ID, dimensions []int32, amend func(*shard.Document) (bool, error)) (
	[]*pb.ShardFile, *pb.BuildStats, error,
) {
	if len(ids) == 0 {
		return nil, &pb.BuildStats{}, nil
	}
	var rows []table.Row
	return p.writeShards(ctx, files, dimensions, func(e *encoder) (size int, err error) {
		if len(rows) == 0 {
			if len(ids) == 0 {
				return 0, errNoMore
			}
			count := min(len(ids), lookUpRows)
			if rows, err = p.table.Showing(e.plan.Table).Get(ctx, ids[:count]...); err != nil {
				return 0, err
			}
			ids = ids[count:]
		}
		row := rows[0]
		rows = rows[1:]
		for i, family := range e.plan.Families {
			cell, present := row.Cell(family.Name)
			e.cells[i].Payload, e.cells[i].Present = cell.Payload, present
			size += len(cell.Payload)
		}
		e.amend = amend
		return size, e.add(row.ID)
	})
}

// copyDocuments writes the shards of the live documents of a package that stores all its text.
func (p *pending) copyDocuments(ctx context.Context, files *fileNamer, from *index.Package) ([]*pb.ShardFile, error) {
	next, stop := iter.Pull2(from.Written())
	defer stop()
	shards, _, err := p.writeShards(ctx, files, nil, func(e *encoder) (int, error) {
		document, err, more := next()
		if err != nil || !more {
			return 0, cmp.Or(err, errNoMore)
		}
		if e.stats.Indexed++; e.stats.Indexed%documentsPerTurn == 0 {
			runtime.Gosched()
		}
		return sizeOf(document), e.writer.Add(document)
	})
	return shards, err
}

func sizeOf(document *shard.Document) (size int) {
	for i := range document.Fields {
		values := &document.Fields[i]
		size += 8*len(values.Numbers) + 4*len(values.Vector)
		for _, text := range values.Texts {
			size += len(text)
		}
	}
	return size
}

// addNext gives an encoder one more row and returns its size, or errNoMore if there is none.
type addNext func(*encoder) (size int, err error)

// writeShards writes as many shards as it takes for none to be larger than a range.
func (p *pending) writeShards(ctx context.Context, files *fileNamer, dimensions []int32, add addNext) ([]*pb.ShardFile, *pb.BuildStats, error) {
	e, err := p.encoders.get()
	if err != nil {
		return nil, nil, err
	}
	defer p.encoders.put(e)
	var shards []*pb.ShardFile
	stats := &pb.BuildStats{}
	errEmpty := errors.New("no documents")
	for full := true; full; {
		name := files.next(deltasDir, shardSuffix)
		err := p.repository.folder.Write(ctx, name, func(out io.Writer) error {
			e.start(out, dimensions)
			rowBytes, err := fill(ctx, e, add)
			if err != nil {
				return err
			}
			full = rowBytes >= sstio.MaxRangeBytes
			addStats(stats, e.stats)
			if e.stats.Indexed == 0 {
				return errEmpty
			}
			result, err := e.finish()
			if err == nil {
				result.Shard.Name, result.Shard.Delta, result.Shard.RowBytes = name, true, rowBytes
				shards, dimensions = append(shards, result.Shard), result.Dimensions
			}
			return err
		})
		if err != nil && !errors.Is(err, errEmpty) {
			return nil, nil, err
		}
	}
	return shards, stats, nil
}

// fill adds rows until they end, or those that have documents are as large as a range.
func fill(ctx context.Context, e *encoder, add addNext) (rowBytes int64, err error) {
	for rowBytes < sstio.MaxRangeBytes {
		indexed := e.stats.Indexed
		size, err := add(e)
		if errors.Is(err, errNoMore) {
			break
		}
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return 0, err
		}
		if e.stats.Indexed > indexed {
			rowBytes += int64(size)
		}
	}
	return rowBytes, nil
}
