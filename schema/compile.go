package schema

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/winnow-project/winnow/internal/suggest"
	"github.com/winnow-project/winnow/schema/config"
	"github.com/winnow-project/winnow/schema/pb"
)

// DefaultFamily holds every field of a table that lists no families.
const DefaultFamily = "row"

const (
	maxProtoMiB = 2
	// maxFamilies leaves room for derived families among those that a snapshot can hold.
	maxFamilies = 4000
)

// Compile compiles a table's .proto file, which is relative to dir, and checks its config against it.
func Compile(ctx context.Context, dir, name string, declared config.Table) (*Table, error) {
	at := config.Key("tables", name)
	if declared.Proto == "" || declared.Message == "" || declared.ID == "" {
		return nil, at.Errorf("a table needs proto (its .proto file), message (the row's message) and id (the id field)")
	}
	file, err := compileFile(ctx, dir, declared.Proto)
	if err != nil {
		return nil, at.Key("proto").Errorf("%w", err)
	}
	message, err := config.Lookup("message", messagesOf(file), strings.TrimPrefix(declared.Message, "."))
	if err != nil {
		return nil, at.Key("message").Errorf("%w", err)
	}
	id, err := idField(message, declared.ID)
	if err != nil {
		return nil, at.Key("id").Errorf("%w", err)
	}
	if declared.RangeRows < 0 {
		return nil, at.Key("range_rows").Errorf("must be positive")
	}
	spec := &pb.Table{Name: name, Message: string(message.FullName()), IdField: int32(id.Number()), RangeRows: int64(declared.RangeRows)}
	if spec.Families, err = groupFields(at, message, id, declared); err != nil {
		return nil, err
	}
	if spec.IdFrom, err = idParts(message, id, declared.IDFrom); err != nil {
		return nil, at.Key("id_from").Errorf("%w", err)
	}
	if spec.Layout, err = checkLayout(at.Key("layout"), declared.Layout, id); err != nil {
		return nil, err
	}
	set := &descriptorpb.FileDescriptorSet{}
	addWithImports(set, file)
	if spec.Descriptors, err = (proto.MarshalOptions{Deterministic: true}).Marshal(set); err != nil {
		return nil, err
	}
	return FromSpec(spec)
}

func compileFile(ctx context.Context, dir, path string) (protoreflect.FileDescriptor, error) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	compiler := protocompile.Compiler{
		Resolver: protocompile.WithStandardImports(&protocompile.SourceResolver{ImportPaths: []string{dir, filepath.Dir(path)}, Accessor: openProto}),
	}
	name, err := filepath.Rel(dir, path)
	if err != nil {
		return nil, err
	}
	files, err := compiler.Compile(ctx, filepath.ToSlash(name))
	if err != nil {
		return nil, err
	}
	return files[0], nil
}

// openProto refuses a file that would exhaust the compiler.
func openProto(path string) (io.ReadCloser, error) {
	text, err := config.ReadFile(path, maxProtoMiB)
	return io.NopCloser(bytes.NewReader(text)), err
}

func messagesOf(file protoreflect.FileDescriptor) map[string]protoreflect.MessageDescriptor {
	found := map[string]protoreflect.MessageDescriptor{}
	var add func(protoreflect.MessageDescriptors)
	add = func(messages protoreflect.MessageDescriptors) {
		for i := range messages.Len() {
			if message := messages.Get(i); !message.IsMapEntry() {
				found[string(message.FullName())] = message
				add(message.Messages())
			}
		}
	}
	add(file.Messages())
	return found
}

func addWithImports(set *descriptorpb.FileDescriptorSet, file protoreflect.FileDescriptor) {
	if slices.ContainsFunc(set.File, func(added *descriptorpb.FileDescriptorProto) bool { return added.GetName() == file.Path() }) {
		return
	}
	for i := range file.Imports().Len() {
		addWithImports(set, file.Imports().Get(i).FileDescriptor)
	}
	set.File = append(set.File, protodesc.ToFileDescriptorProto(file))
}

// FieldByName returns a message's field, or an error that suggests the nearest.
func FieldByName(message protoreflect.MessageDescriptor, name string) (protoreflect.FieldDescriptor, error) {
	field := message.Fields().ByName(protoreflect.Name(name))
	if field == nil {
		return nil, fmt.Errorf("%s: %w", message.FullName(), suggest.Unknown("field", name, FieldNames(message)))
	}
	return field, nil
}

func idField(message protoreflect.MessageDescriptor, name string) (protoreflect.FieldDescriptor, error) {
	field, err := FieldByName(message, name)
	if err != nil {
		return nil, err
	}
	if field.IsList() || field.Kind() != protoreflect.StringKind && !IsInteger(field.Kind()) {
		return nil, fmt.Errorf("field %s cannot be an id: use a single integer or string", name)
	}
	return field, nil
}

func idParts(message protoreflect.MessageDescriptor, id protoreflect.FieldDescriptor, names []string) ([]int32, error) {
	var numbers []int32
	for _, name := range names {
		field, err := FieldByName(message, name)
		switch {
		case err != nil:
			return nil, err
		case id.Kind() != protoreflect.StringKind:
			return nil, fmt.Errorf("fields join into text, so make the id field %s a string", id.Name())
		case field == id || field.IsList() || field.Kind() == protoreflect.BytesKind || field.Message() != nil && field.Message().FullName() != "google.protobuf.Timestamp":
			return nil, fmt.Errorf("field %s cannot be part of the id: use single strings, numbers and times", name)
		}
		numbers = append(numbers, int32(field.Number()))
	}
	return numbers, nil
}

// IsInteger reports whether kind is one of protobuf's ten integer types.
func IsInteger(kind protoreflect.Kind) bool {
	switch kind {
	case protoreflect.Int32Kind, protoreflect.Sint32Kind, protoreflect.Uint32Kind, protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind,
		protoreflect.Int64Kind, protoreflect.Sint64Kind, protoreflect.Uint64Kind, protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind:
		return true
	default:
		return false
	}
}

func groupFields(at config.Path, message protoreflect.MessageDescriptor, id protoreflect.FieldDescriptor, declared config.Table) ([]*pb.Family, error) {
	groups := declared.Families
	if len(groups) == 0 {
		groups = map[string][]string{DefaultFamily: FieldNames(message)}
	}
	if len(groups) > maxFamilies {
		return nil, at.Key("families").Errorf("there are %d families, and the limit is %d: group fields that change together", len(groups), maxFamilies)
	}
	if err := config.CheckNames(at.Key("families"), groups); err != nil {
		return nil, err
	}
	var families []*pb.Family
	owners := map[protoreflect.Descriptor]string{} // Of fields, and of oneofs, whose members must clear one another.
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		family := &pb.Family{Name: name, Required: slices.Contains(declared.Required, name)}
		for _, fieldName := range groups[name] {
			field, err := FieldByName(message, fieldName)
			switch {
			case err != nil:
				return nil, at.Key("families", name).Errorf("%w", err)
			case field == id:
				continue
			case owners[field] != "":
				return nil, at.Key("families", name).Errorf("field %s is already in family %s", fieldName, owners[field])
			}
			if oneof := field.ContainingOneof(); oneof != nil {
				if other := cmp.Or(owners[oneof], name); other != name {
					return nil, at.Key("families", name).Errorf("oneof %s is split with family %s: keep its fields together", oneof.Name(), other)
				}
				owners[oneof] = name
			}
			owners[field] = name
			family.Fields = append(family.Fields, int32(field.Number()))
		}
		slices.Sort(family.Fields)
		families = append(families, family)
	}
	for i := range message.Fields().Len() {
		if field := message.Fields().Get(i); field != id && owners[field] == "" {
			return nil, at.Key("families").Errorf("field %s is in no family: add it to one", field.Name())
		}
	}
	for _, name := range declared.Required {
		if _, err := config.Lookup("family", groups, name); err != nil {
			return nil, at.Key("required").Errorf("%w", err)
		}
	}
	return families, nil
}

func checkLayout(at config.Path, declared *config.Layout, id protoreflect.FieldDescriptor) (*pb.Layout, error) {
	if declared == nil {
		return nil, nil
	}
	encodings := []string{"decimal", "big-endian"}
	if id.Kind() == protoreflect.StringKind {
		encodings = []string{"text"}
	}
	layout := &pb.Layout{
		ColumnFamily: cmp.Or(declared.ColumnFamily, "default"),
		Prefix:       declared.Prefix,
		Id:           cmp.Or(declared.ID, encodings[0]),
		Value:        cmp.Or(declared.Value, "protobuf"),
	}
	if !slices.Contains(encodings, layout.Id) {
		return nil, at.Key("id").Errorf("id field %s is of type %s, so its encoding is %s", id.Name(), id.Kind(), strings.Join(encodings, " or "))
	}
	if values := []string{"protobuf", "json"}; !slices.Contains(values, layout.Value) {
		return nil, at.Key("value").Errorf("%w", suggest.Unknown("value encoding", layout.Value, values))
	}
	return layout, nil
}
