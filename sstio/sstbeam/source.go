// Package sstbeam reads snapshots in Apache Beam pipelines.
//
// Only range descriptors are shuffled; each worker reads its rows straight from
// the files. Workers link RocksDB, so a remote runner needs --worker_binary, and
// a snapshot that every worker can reach.
package sstbeam

import (
	"context"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"google.golang.org/protobuf/proto"

	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/pb"
	"github.com/winnow-project/winnow/sstio"
)

func init() {
	register.DoFn3x1[context.Context, []byte, func(string, []byte), error](&readFn{})
	register.Emitter2[string, []byte]()
}

// Planned spreads the ranges from [sstio.Snapshot.Plan] over the workers. It returns a PCollection<[]byte> for
// [sstio.Range.UnmarshalBinary]. Use it to work on a whole range at a time, with no allocation per row.
func Planned(s beam.Scope, ranges []sstio.Range) beam.PCollection {
	s = s.Scope("sstbeam.Planned")
	descriptors := make([][]byte, len(ranges))
	for i, r := range ranges {
		var err error
		descriptors[i], err = r.MarshalBinary()
		mustConstruct(err)
	}
	return beam.Reshuffle(s, beam.CreateList(s, descriptors))
}

// Ranges is Planned for the snapshot at url, which it plans now. It panics if that fails.
func Ranges(s beam.Scope, url string, table *schema.Table) beam.PCollection {
	snapshot, err := sstio.Open(context.Background(), url)
	mustConstruct(err)
	ranges, err := snapshot.Plan(context.Background(), table)
	mustConstruct(err)
	return Planned(s, ranges)
}

// Rows reads the snapshot at url. It returns a PCollection<KV<string, []byte>> of
// each row's id, as users write it, and its protobuf message. The message holds
// the fields of the given families, or of all if none is given, but not the id.
func Rows(s beam.Scope, url string, table *schema.Table, families ...string) beam.PCollection {
	s = s.Scope("sstbeam.Rows")
	if len(families) == 0 {
		for _, family := range table.Families {
			families = append(families, family.Name)
		}
	}
	spec, err := proto.Marshal(table.Spec)
	mustConstruct(err)
	return beam.ParDo(s, &readFn{Table: spec, Families: families}, Ranges(s, url, table))
}

type readFn struct {
	Table    []byte
	Families []string

	table *schema.Table
}

func (fn *readFn) Setup() (err error) {
	spec := &pb.Table{}
	if err := proto.Unmarshal(fn.Table, spec); err != nil {
		return err
	}
	fn.table, err = schema.FromSpec(spec)
	return err
}

func (fn *readFn) ProcessElement(ctx context.Context, encoded []byte, emit func(string, []byte)) error {
	var r sstio.Range
	if err := r.UnmarshalBinary(encoded); err != nil {
		return err
	}
	return r.Read(ctx, fn.table, fn.Families, func(row *sstio.Row) error {
		emit(fn.table.IDKind.Format(row.ID), slices.Clone(row.Message()))
		return nil
	})
}

// mustConstruct follows Beam, whose transforms panic on errors while a pipeline is being built.
func mustConstruct(err error) {
	if err != nil {
		panic(err)
	}
}
