package source

import (
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/winnow-project/winnow/internal/duckdb"
	"github.com/winnow-project/winnow/internal/filereader"
	"github.com/winnow-project/winnow/profiling/internal/warehouse"
	"github.com/winnow-project/winnow/progress"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/config"
	"github.com/winnow-project/winnow/schema/patch"
	"github.com/winnow-project/winnow/schema/pb"
	"github.com/winnow-project/winnow/sstio"
)

// Snapshot is a table's snapshot as a source. Its columns are the fields of the table's message.
type Snapshot struct {
	URL    string   `json:"url"`
	Table  []byte   `json:"table"` // a pb.Table
	Ranges [][]byte `json:"ranges"`
}

// openSnapshot returns a source's snapshot with its own schema, or else that of the table that the source names.
func openSnapshot(ctx context.Context, project *config.Project, declared config.Source) (*sstio.Snapshot, *schema.Table, error) {
	if len(declared.Columns) > 0 {
		return nil, nil, errors.New("a snapshot's types come from its schema: remove `columns`, or cast under `clean`")
	}
	snapshot, err := sstio.Open(ctx, project.Resolve(declared.Snapshot))
	if err != nil {
		return nil, nil, err
	}
	table, err := snapshot.Schema()
	if table != nil || err != nil {
		return snapshot, table, err
	}
	described, err := config.Lookup("table", project.Tables, declared.Table)
	if err != nil {
		return nil, nil, fmt.Errorf("the snapshot holds no schema, so set `table` to the table that describes it: %w", err)
	}
	table, err = schema.Compile(ctx, project.Dir, declared.Table, described)
	return snapshot, table, err
}

// list describes a snapshot as one part, whose name changes with its rows or its schema.
func (*Snapshot) list(ctx context.Context, d declaration) ([]filereader.File, error) {
	snapshot, table, err := openSnapshot(ctx, d.project, d.Source)
	if err != nil {
		return nil, err
	}
	spec, err := proto.MarshalOptions{Deterministic: true}.MarshalAppend([]byte(snapshot.ID), table.Spec)
	name := fmt.Sprintf("%s (version %.8x)", snapshot.URL, sha256.Sum256(spec))
	return []filereader.File{{Path: name, Size: snapshot.Size(), ModTime: snapshot.Time}}, err
}

func (s *Snapshot) resolve(ctx context.Context, d declaration, _ []filereader.File, _ progress.Reporter) error {
	snapshot, table, err := openSnapshot(ctx, d.project, d.Source)
	if err != nil {
		return err
	}
	ranges, err := snapshot.Plan(ctx, table)
	if err != nil {
		return err
	}
	s.URL, s.Ranges = snapshot.URL, make([][]byte, len(ranges))
	for i, r := range ranges {
		if s.Ranges[i], err = r.MarshalBinary(); err != nil {
			return err
		}
	}
	s.Table, err = proto.Marshal(table.Spec)
	return err
}

func (s *Snapshot) urls() []string { return []string{s.URL} }

// relation has each range written as JSON Lines when the source is first used.
func (s *Snapshot) relation(_ context.Context, session *Session, name string) (warehouse.Source, error) {
	dir, err := session.tempFolder(name)
	if err != nil {
		return warehouse.Source{}, err
	}
	var spec pb.Table
	if err := proto.Unmarshal(s.Table, &spec); err != nil {
		return warehouse.Source{}, err
	}
	table, err := schema.FromSpec(&spec)
	if err != nil {
		return warehouse.Source{}, err
	}
	var paths, quoted, columns []string
	for i := range max(len(s.Ranges), 1) {
		paths = append(paths, filepath.Join(dir, fmt.Sprintf("%d.jsonl", i)))
		quoted = append(quoted, duckdb.Quote(paths[i]))
	}
	for i := range table.Message.Fields().Len() {
		field := table.Message.Fields().Get(i)
		columns = append(columns, duckdb.Quote(string(field.Name()))+": "+duckdb.Quote(sqlType(field, nil)))
	}
	return warehouse.Source{
		SQL: fmt.Sprintf("FROM read_json([%s], format = 'newline_delimited', hive_partitioning = false, columns = {%s})",
			strings.Join(quoted, ", "), strings.Join(columns, ", ")),
		Paths: paths, Load: true,
		Prepare: func(ctx context.Context) error { return s.write(ctx, table, paths) },
	}, nil
}

func (s *Snapshot) write(ctx context.Context, table *schema.Table, paths []string) error {
	mapping, err := patch.NewMapping(table, patch.Options{})
	if err != nil {
		return err
	}
	if len(s.Ranges) == 0 {
		return os.WriteFile(paths[0], nil, 0o600)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, encoded := range s.Ranges {
		group.Go(func() error { return writeRange(ctx, encoded, table, mapping, paths[i]) })
	}
	return group.Wait()
}

// writeRange leaves out the fields of a family that a row lacks, so that they are NULL rather than zero.
func writeRange(ctx context.Context, encoded []byte, table *schema.Table, mapping *patch.Mapping, path string) error {
	var rows sstio.Range
	if err := rows.UnmarshalBinary(encoded); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	var families []string
	for _, family := range table.Families {
		families = append(families, family.Name)
	}
	out, line, present := bufio.NewWriter(file), []byte(nil), []int{}
	err = rows.Read(ctx, table, families, func(row *sstio.Row) (err error) {
		present = present[:0]
		for i := range families {
			if _, has := row.Payload(i); has {
				present = append(present, i)
			}
		}
		if line, err = mapping.AppendJSON(line[:0], row.ID, row.Message(), present); err == nil {
			_, err = out.Write(append(line, '\n'))
		}
		return err
	})
	return errors.Join(err, out.Flush(), file.Close())
}

// sqlType returns the type of a field that is inside the given messages.
func sqlType(field protoreflect.FieldDescriptor, inside []protoreflect.FullName) string {
	switch {
	case field.IsMap():
		return "MAP(VARCHAR, " + itemType(field.MapValue(), inside) + ")"
	case field.IsList():
		return itemType(field, inside) + "[]"
	}
	return itemType(field, inside)
}

func itemType(field protoreflect.FieldDescriptor, inside []protoreflect.FullName) string {
	switch field.Kind() {
	case protoreflect.BoolKind:
		return "BOOLEAN"
	case protoreflect.StringKind, protoreflect.BytesKind, protoreflect.EnumKind:
		return "VARCHAR"
	case protoreflect.FloatKind, protoreflect.DoubleKind:
		return "DOUBLE"
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		return "UBIGINT"
	case protoreflect.MessageKind, protoreflect.GroupKind:
		return messageType(field.Message(), inside)
	}
	return "BIGINT"
}

func messageType(message protoreflect.MessageDescriptor, inside []protoreflect.FullName) string {
	name, fields := message.FullName(), message.Fields()
	switch {
	case name == "google.protobuf.Timestamp":
		return "TIMESTAMPTZ"
	case message.ParentFile().Path() == "google/protobuf/wrappers.proto":
		return itemType(fields.Get(0), inside)
	case name.Parent() == "google.protobuf" || fields.Len() == 0 || slices.Contains(inside, name):
		return "JSON"
	}
	members := make([]string, fields.Len())
	for i := range members {
		members[i] = duckdb.QuoteName(string(fields.Get(i).Name())) + " " + sqlType(fields.Get(i), append(slices.Clip(inside), name))
	}
	return "STRUCT(" + strings.Join(members, ", ") + ")"
}
