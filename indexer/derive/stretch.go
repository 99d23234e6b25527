package derive

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/winnow-project/winnow/index/mapping"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/table"
)

const (
	tokensBatchRows = 4096
	// maxBatchBytes ends a batch of long texts early.
	maxBatchBytes = 4 << 20
)

// Counts tells what a deriver did, in rows.
type Counts struct {
	Checked int64 `json:"checked"`
	// Computed counts the rows that were tokenized or embedded.
	Computed int64 `json:"computed"`
	// Outdated counts those of them whose text changed meanwhile, so that the result was dropped.
	Outdated int64 `json:"outdated"`
	// Shortened counts those of them that were too long for the model.
	Shortened int64 `json:"shortened"`
	// Refused counts the rows that the endpoint would not take, and Refusal is the first reason.
	Refused int64  `json:"refused"`
	Refusal string `json:"refusal,omitempty"`
}

func (c *Counts) add(other Counts) {
	c.Checked += other.Checked
	c.Computed += other.Computed
	c.Outdated += other.Outdated
	c.Shortened += other.Shortened
	c.Refused += other.Refused
	c.Refusal = cmp.Or(c.Refusal, other.Refusal)
}

// staleRow is a row on its way to a new cell.
type staleRow struct {
	table.Row
	fingerprint uint64
	texts       [][]byte
	payload     []byte // Nil if the endpoint refused.
}

// inspector tells which rows are stale, for one goroutine.
type inspector struct {
	plan   *mapping.Plan
	mapper *mapping.Mapper
	cells  []mapping.Cell
}

func (d *Deriver) newInspector() inspector {
	return inspector{plan: d.plan, mapper: d.plan.NewMapper(), cells: make([]mapping.Cell, len(d.plan.Families))}
}

// inspect returns no texts unless the row needs a new cell. A row that the index leaves out needs none, and so is sent nowhere.
func (n inspector) inspect(row table.Row) (staleRow, error) {
	for i, family := range n.plan.Families {
		cell, present := row.Cell(family.Name)
		n.cells[i] = mapping.Cell{Payload: cell.Payload, Present: present}
	}
	document, err := n.mapper.Map(row.ID, n.cells)
	if _, rejected := errors.AsType[*mapping.Rejection](err); rejected || errors.Is(err, mapping.ErrWithheld) || errors.Is(err, mapping.ErrFiltered) {
		return staleRow{}, nil
	} else if err != nil {
		return staleRow{}, err
	}
	fingerprint, stale := n.mapper.Stale(0)
	if !stale {
		return staleRow{}, nil
	}
	found := staleRow{Row: row, fingerprint: fingerprint, texts: make([][]byte, 0, len(document.Fields))}
	if len(row.Cells) > 2*len(n.plan.Families) { // A batch would hold all the cells of thousands of rows.
		found.Cells = make([]table.Cell, 0, len(n.plan.Families))
		for i := range row.Cells {
			if slices.ContainsFunc(n.plan.Families, func(f schema.Family) bool { return f.Name == row.Cells[i].Family }) {
				found.Cells = append(found.Cells, row.Cells[i])
			}
		}
	}
	for i := range document.Fields {
		found.texts = append(found.texts, document.Fields[i].Texts...)
	}
	return found, nil
}

// stretch gathers stale rows into batches, and computes and stores a bounded number of those at a time.
type stretch struct {
	*run
	inspector              inspector
	batchRows, concurrency int
	// A batch that fails stops the feeding. Those under way still finish, since their vectors are paid for.
	ctx, feeding context.Context
	group        *errgroup.Group

	batch                        []staleRow
	batchBytes, batches, offered int

	mutex      sync.Mutex
	counts     Counts
	dimensions int
}

func (r *run) newStretch(ctx context.Context) *stretch {
	s := &stretch{run: r, ctx: ctx, inspector: r.newInspector(), dimensions: r.note.Dimensions}
	s.batchRows, s.concurrency = tokensBatchRows, runtime.GOMAXPROCS(0)
	if r.client != nil {
		s.batchRows, s.concurrency = r.client.Model.Batch, r.client.Model.Concurrency
	}
	s.group, s.feeding = errgroup.WithContext(ctx)
	s.group.SetLimit(s.concurrency)
	return s
}

func (s *stretch) offer(row table.Row) error {
	s.offered++
	stale, err := s.inspector.inspect(row)
	if err != nil || stale.texts == nil {
		return err
	}
	for _, text := range stale.texts {
		s.batchBytes += len(text)
	}
	if s.batch = append(s.batch, stale); len(s.batch) < s.batchRows && s.batchBytes < maxBatchBytes {
		return nil
	}
	s.flush()
	return context.Cause(s.feeding)
}

func (s *stretch) flush() {
	batch := s.batch
	s.batch, s.batchBytes, s.batches = make([]staleRow, 0, len(batch)), 0, s.batches+1
	s.group.Go(func() (err error) {
		if s.feeding.Err() != nil {
			return context.Cause(s.feeding)
		}
		var counts Counts
		if s.client == nil {
			s.tokenize(batch, &counts)
		} else {
			err = s.embed(batch, &counts)
		}
		if err == nil {
			err = s.store(batch, &counts)
		}
		s.task.Add(int64(len(batch)))
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.counts.add(counts)
		return err
	})
}

// finish waits for the batches. feedErr is why no more rows come, if that is a failure.
func (s *stretch) finish(feedErr error) error {
	if feedErr == nil && len(s.batch) > 0 {
		s.flush()
	}
	err := s.group.Wait()
	s.counts.Checked = int64(s.offered)
	return cmp.Or(err, feedErr)
}

func (s *stretch) tokenize(batch []staleRow, counts *Counts) {
	tokenizer := s.Analyzer.NewTokenizer()
	var payload []byte
	for i := range batch {
		payload = mapping.AppendTokensCell(payload[:0], batch[i].fingerprint, tokenizer, batch[i].texts)
		batch[i].payload = bytes.Clone(payload)
	}
	counts.Computed = int64(len(batch))
}

func (s *stretch) embed(batch []staleRow, counts *Counts) error {
	texts := make([]string, len(batch))
	for i, row := range batch {
		texts[i] = string(bytes.TrimSpace(bytes.Join(row.texts, []byte("\n"))))
	}
	results, err := s.client.Documents(s.ctx, texts)
	for i, result := range results {
		if result.Refusal != nil {
			counts.add(Counts{Refused: 1, Refusal: fmt.Sprintf("row %s: %v", s.plan.Table.IDKind.Format(batch[i].ID), result.Refusal)})
			continue
		}
		if err := s.checkDimensions(len(result.Vector)); err != nil {
			*counts = Counts{}
			return err
		}
		batch[i].payload = mapping.AppendVectorCell(nil, batch[i].fingerprint, result.Vector)
		if counts.Computed++; result.Shortened {
			counts.Shortened++
		}
	}
	return err
}

func (s *stretch) checkDimensions(length int) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.dimensions = cmp.Or(s.dimensions, length); length != s.dimensions {
		return s.client.Failure(fmt.Errorf("it returned %d dimensions where earlier vectors have %d: "+
			"if it serves another model now, give the embedding a new revision", length, s.dimensions))
	}
	return nil
}

// store writes by compare-and-swap. A row that changed meanwhile still gets its cell if its texts did not,
// or a busy counter beside the text would have it computed again and again.
func (s *stretch) store(batch []staleRow, counts *Counts) error {
	for inspector := s.newInspector(); ; {
		pending, cells := batch[:0], make([]table.Derived, 0, len(batch))
		for _, row := range batch {
			if row.payload != nil {
				cell := row.Derive(s.Family, row.payload, s.inputs...)
				cell.Announce = s.client != nil
				pending, cells = append(pending, row), append(cells, cell)
			}
		}
		stored, err := s.table.WriteDerived(s.ctx, cells)
		if err != nil {
			return err
		}
		var ids []schema.ID
		batch = pending[:0]
		for i, row := range pending {
			if !stored[i] {
				batch, ids = append(batch, row), append(ids, row.ID)
			}
		}
		if len(batch) == 0 {
			return nil
		}
		rows, err := s.table.Get(s.ctx, ids...)
		if err != nil {
			return err
		}
		for i, row := range rows {
			now, err := inspector.inspect(row)
			if err != nil {
				return err
			}
			batch[i].Row = row
			if now.texts == nil || now.fingerprint != batch[i].fingerprint {
				batch[i].payload = nil
				counts.Outdated++
			}
		}
	}
}
