package indexer

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"
	"weak"

	"github.com/winnow-project/winnow/index/mapping"
	"github.com/winnow-project/winnow/index/shard"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/pb"
)

// The stages of a build, in order.
const (
	StageExport  = "export"
	StagePlan    = "plan"
	StageRead    = "read"
	StageMap     = "map"
	StageAnalyze = "analyze"
	StageEncode  = "encode"
	StageWrite   = "write"
	StagePublish = "publish"

	maxRejectionsKept = 5
)

// Stages lists the stages in order.
var Stages = []string{StageExport, StagePlan, StageRead, StageMap, StageAnalyze, StageEncode, StageWrite, StagePublish}

// encoder turns rows into one shard after another. Full builds, deltas and compaction all go through it.
type encoder struct {
	plan   *mapping.Plan
	mapper *mapping.Mapper
	writer *shard.Writer
	// cells is the caller's buffer for a row, in the order of the plan's families.
	cells []mapping.Cell
	// amend, if set, is offered each document first. One that it takes is neither written nor counted as indexed.
	amend func(*shard.Document) (taken bool, err error)

	stats      *pb.BuildStats
	dimensions []int32

	started time.Time
	lapped  time.Duration
	// Of the rows that were timed.
	reading, mapping, analyzing time.Duration
}

// Reading the clock three times a row took a fiftieth of a build, so only one row in timedRows is timed.
const timedRows = 16

// start begins a shard. Vectors must have these dimensions, by field, or where none is given those of the first.
func (e *encoder) start(out io.Writer, dimensions []int32) {
	e.writer.Start(out)
	e.amend = nil
	e.stats, e.dimensions = &pb.BuildStats{}, make([]int32, len(e.plan.Config.Fields))
	copy(e.dimensions, dimensions)
	e.started, e.lapped, e.reading, e.mapping, e.analyzing = time.Now(), 0, 0, 0, 0
}

// lap returns the time since the last lap.
func (e *encoder) lap() time.Duration {
	previous := e.lapped
	e.lapped = time.Since(e.started)
	return e.lapped - previous
}

// add encodes the row in cells, whose id is greater than the last, or counts why it has no document.
func (e *encoder) add(id schema.ID) error {
	e.stats.Rows++
	timed := e.stats.Rows%timedRows == 1
	if timed {
		e.lap()
	} else if e.stats.Rows%timedRows == 2 {
		e.reading += e.lap()
	}
	document, err := e.mapper.Map(id, e.cells)
	if err == nil {
		err = e.checkDimensions(document)
	}
	if timed {
		e.mapping += e.lap()
	}
	if err != nil {
		return e.leaveOut(err)
	}
	e.stats.MissingVectors += e.mapper.MissingVectors()
	if e.amend != nil {
		if taken, err := e.amend(document); taken || err != nil {
			return err
		}
	}
	e.stats.Indexed++
	if err = e.writer.Add(document); timed {
		e.analyzing += e.lap()
	}
	return err
}

func (e *encoder) checkDimensions(document *shard.Document) error {
	for i := range document.Fields {
		switch length := int32(len(document.Fields[i].Vector)); {
		case length == 0:
		case e.dimensions[i] == 0:
			e.dimensions[i] = length
		case e.dimensions[i] != length:
			return e.mapper.Reject("field "+e.plan.Config.Fields[i].Name,
				fmt.Errorf("its vector has %d dimensions where other rows have %d", length, e.dimensions[i]))
		}
	}
	return nil
}

func (e *encoder) leaveOut(reason error) error {
	switch rejection, rejected := errors.AsType[*mapping.Rejection](reason); {
	case errors.Is(reason, mapping.ErrWithheld):
		e.stats.Withheld++
	case errors.Is(reason, mapping.ErrFiltered):
		e.stats.Filtered++
	case rejected:
		if e.stats.Rejected++; e.stats.Rejected <= maxRejectionsKept {
			e.stats.Rejections = append(e.stats.Rejections, strings.ToValidUTF8(reason.Error(), "?"))
		}
		if e.stats.Rejected <= MaxRejectedRows {
			e.stats.RejectedRows = append(e.stats.RejectedRows, describeRejection(rejection))
		}
	default:
		return reason
	}
	return nil
}

func (e *encoder) finish() (*pb.RangeResult, error) {
	e.lap()
	scale := float64(e.lapped) / float64(max(e.reading+e.mapping+e.analyzing, 1))
	whole := func(timed time.Duration) int64 { return int64(scale * float64(timed)) }
	file, err := e.writer.Finish()
	origins := e.writer.Origins
	e.stats.TokenizedTexts, e.stats.CachedTexts, e.stats.ReusedTexts = origins.Tokenized, origins.Cached, origins.Reused
	e.stats.StageNanos = map[string]int64{
		StageRead: whole(e.reading), StageMap: whole(e.mapping), StageAnalyze: whole(e.analyzing), StageEncode: int64(e.lap()),
	}
	return &pb.RangeResult{Shard: file, Stats: e.stats, Dimensions: e.dimensions}, err
}

// encoders hands an encoder's large buffers from one shard to the next. An idle one can be collected.
type encoders struct {
	plan  *mapping.Plan
	mutex sync.Mutex
	idle  []weak.Pointer[encoder]
}

func newEncoders(config *pb.IndexConfig) (*encoders, error) {
	plan, err := mapping.Compile(config)
	return &encoders{plan: plan}, err
}

func (p *encoders) get() (*encoder, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for i, pointer := range slices.Backward(p.idle) {
		p.idle = p.idle[:i]
		if e := pointer.Value(); e != nil {
			return e, nil
		}
	}
	writer, err := shard.NewWriter(p.plan.Config, p.plan.Table.IDKind)
	return &encoder{plan: p.plan, mapper: p.plan.NewMapper(), writer: writer, cells: make([]mapping.Cell, len(p.plan.Families))}, err
}

func (p *encoders) put(e *encoder) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.idle = append(p.idle, weak.Make(e))
}

// addStats adds the counts and times of part to total.
func addStats(total, part *pb.BuildStats) {
	total.Rows += part.Rows
	total.Withheld += part.Withheld
	total.Filtered += part.Filtered
	total.Rejected += part.Rejected
	total.PassedOver += part.PassedOver
	total.Indexed += part.Indexed
	total.ReusedShards += part.ReusedShards
	total.MissingVectors += part.MissingVectors
	total.TokenizedTexts += part.TokenizedTexts
	total.CachedTexts += part.CachedTexts
	total.ReusedTexts += part.ReusedTexts
	total.Rejections = append(total.Rejections, part.Rejections...)
	total.Rejections = total.Rejections[:min(len(total.Rejections), maxRejectionsKept)]
	total.RejectedRows = limitRejected(append(total.RejectedRows, part.RejectedRows...))
	for stage, nanos := range part.StageNanos {
		addStage(total, stage, time.Duration(nanos))
	}
}

func addStage(stats *pb.BuildStats, stage string, took time.Duration) {
	if stats.StageNanos == nil {
		stats.StageNanos = map[string]int64{}
	}
	stats.StageNanos[stage] += int64(took)
}
