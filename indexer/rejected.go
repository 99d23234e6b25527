package indexer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/winnow-project/winnow/index/mapping"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/pb"
)

// A package lists the rows that it cannot index. A write of such a row stands and its delta reports it, so it must not
// stop the next build as well. A build fails only for the rows of which nobody has been told.
const (
	// MaxRejectedRows bounds the list, which every delta writes again.
	MaxRejectedRows = 10_000
	maxCauseBytes   = 300
)

func describeRejection(rejection *mapping.Rejection) *pb.RejectedRow {
	cause := fmt.Sprintf("%s: %v", rejection.Part, rejection.Cause)
	if len(cause) > maxCauseBytes {
		cause = cause[:maxCauseBytes] + "..."
	}
	return &pb.RejectedRow{Id: strings.ToValidUTF8(rejection.ID, "?"), Cause: strings.ToValidUTF8(cause, "?")}
}

// limitRejected drops the rows past the limit: first those that were never reported, then the earliest.
func limitRejected(rows []*pb.RejectedRow) []*pb.RejectedRow {
	excess := len(rows) - MaxRejectedRows
	rows = slices.DeleteFunc(rows, func(row *pb.RejectedRow) bool {
		drop := excess > 0 && !row.Reported
		if drop {
			excess--
		}
		return drop
	})
	return rows[max(excess, 0):]
}

// reviseRejected returns a package's list after a delta that looked up the changed rows, and rejected some.
func reviseRejected(listed []*pb.RejectedRow, kind schema.IDKind, changed []schema.ID, rejected []*pb.RejectedRow) []*pb.RejectedRow {
	var rows []*pb.RejectedRow
	if len(listed) > 0 {
		lookedUp := make(map[string]bool, len(changed))
		for _, id := range changed {
			lookedUp[kind.Format(id)] = true
		}
		rows = slices.DeleteFunc(slices.Clone(listed), func(row *pb.RejectedRow) bool { return lookedUp[row.Id] })
	}
	for _, row := range rejected {
		row.Reported = true
	}
	return limitRejected(append(rows, rejected...))
}

// reportedRows returns the rows that deltas have reported, without their causes. A manifest may be nil.
func reportedRows(manifests ...*pb.IndexManifest) (rows []*pb.RejectedRow) {
	for _, manifest := range manifests {
		for _, row := range manifest.GetRejectedRows() {
			if row.Reported {
				rows = append(rows, &pb.RejectedRow{Id: row.Id})
			}
		}
	}
	return rows
}

// passOver marks those of a range's rejected rows that were reported.
func (w *Worker) passOver(stats *pb.BuildStats) {
	stats.PassedOver = 0
	for _, row := range stats.RejectedRows {
		if row.Reported = w.reported[row.Id]; row.Reported {
			stats.PassedOver++
		}
	}
}

func (job Job) checkRejections(stats *pb.BuildStats) error {
	if stats.Rejected-stats.PassedOver <= job.MaxBadRows {
		return nil
	}
	var examples []string
	for _, row := range stats.RejectedRows {
		if !row.Reported && len(examples) < maxRejectionsKept {
			examples = append(examples, fmt.Sprintf("row %s, %s", row.Id, row.Cause))
		}
	}
	if len(examples) == 0 { // The list is full of reported rows.
		examples = append(examples, fmt.Sprintf("%d rows, besides those that deltas have reported", stats.Rejected-stats.PassedOver))
	}
	return fmt.Errorf("rows cannot be indexed:\n  %s\nCorrect them or the index's config, or leave up to N of them out with --max-bad-rows N",
		strings.Join(examples, "\n  "))
}
