package mapping

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/winnow-project/winnow/internal/suggest"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/pb"
)

// Step is a Go function that filters or enriches each row before it becomes a document. An index names its steps in
// winnow.yaml. What a step sets is indexed, and is not written to the table.
type Step struct {
	Name string
	// Version must change whenever Apply would treat any row differently, or builds would reuse the old shards.
	Version string
	// Reads names the top-level fields that Apply looks at. A change to one of them runs the step on that row again.
	Reads []string
	// Apply is called from many goroutines at once, and more than once for a row, so its result must depend on the row alone.
	// A row that it does not keep counts as filtered. An error or a panic makes it a row that cannot be indexed.
	Apply func(row Row) (keep bool, err error)
}

// ErrMissingStep is the cause of an error about a config that was made by a binary with other steps.
var ErrMissingStep = errors.New("which this binary does not have: run one binary everywhere, and build the index after changing a step")

var registeredSteps sync.Map // Of *Step, by name.

// RegisterStep makes a step known to this process. Each worker of a cluster must register it too, as it does when it
// runs the same binary.
func RegisterStep(step Step) error {
	if step.Name == "" || step.Version == "" || step.Apply == nil {
		return fmt.Errorf("step %q needs a Name, a Version and Apply", step.Name)
	}
	if _, taken := registeredSteps.LoadOrStore(step.Name, &step); taken {
		return fmt.Errorf("two steps are named %q", step.Name)
	}
	return nil
}

// Row is a step's view of a row. Its methods take the name of a top-level field, and panic if there is none.
type Row struct {
	// ID is the row's id as users write it.
	ID string

	message protoreflect.Message
	reads   []string
}

// Get returns the value of one of the step's Reads, as earlier steps have left it.
func (r Row) Get(name string) protoreflect.Value { return r.message.Get(r.readable(name)) }

// Has reports whether one of the step's Reads is set.
func (r Row) Has(name string) bool { return r.message.Has(r.readable(name)) }

// Set replaces a field's value. The zero Value clears it.
func (r Row) Set(name string, value protoreflect.Value) {
	if value.IsValid() {
		r.message.Set(r.field(name), value)
	} else {
		r.message.Clear(r.field(name))
	}
}

// New returns an empty list, map or message for a field, to fill and pass to Set.
func (r Row) New(name string) protoreflect.Value { return r.message.NewField(r.field(name)) }

func (r Row) field(name string) protoreflect.FieldDescriptor {
	field, err := schema.FieldByName(r.message.Descriptor(), name)
	if err != nil {
		panic(err)
	}
	return field
}

// readable keeps a step from depending on a field whose changes would not reach the index.
func (r Row) readable(name string) protoreflect.FieldDescriptor {
	if !slices.Contains(r.reads, name) {
		panic(fmt.Sprintf("it reads %s, which its Reads do not name", name))
	}
	return r.field(name)
}

// describeStep checks a registered step against a table, and returns what a package records of it.
func describeStep(table *schema.Table, name string) (*pb.IndexStep, error) {
	var known []string
	for _, entry := range registeredSteps.Range {
		step := entry.(*Step)
		if step.Name == name {
			described := &pb.IndexStep{Name: name, Version: step.Version, Reads: step.Reads}
			return described, newCompiler(table).step(described)
		}
		known = append(known, step.Name)
	}
	if known == nil {
		return nil, fmt.Errorf("this binary has no steps: use the one that registers %s", name)
	}
	return nil, suggest.Unknown("step", name, known)
}

func (c *compiler) step(described *pb.IndexStep) error {
	for _, name := range described.Reads {
		field, err := schema.FieldByName(c.table.Message, name)
		if err != nil {
			return fmt.Errorf("step %s: %w", described.Name, err)
		}
		if field == c.table.IDField {
			return fmt.Errorf("step %s: the id is in Row.ID, so leave %s out of its Reads", described.Name, name)
		}
		c.use(field)
	}
	return nil
}

// findSteps returns this process's functions for a config's steps.
func findSteps(config *pb.IndexConfig) (steps []*Step, err error) {
	for _, described := range config.Steps {
		entry, _ := registeredSteps.Load(described.Name)
		step, found := entry.(*Step)
		if !found || step.Version != described.Version {
			return nil, fmt.Errorf("it needs version %s of step %s, %w", described.Version, described.Name, ErrMissingStep)
		}
		steps = append(steps, step)
	}
	return steps, nil
}

// applySteps returns the current row's message as the plan's steps leave it.
func (m *Mapper) applySteps() ([]byte, error) {
	message := m.wholeMessage()
	if err := errors.Join(m.malformed, m.plan.missingStep); err != nil {
		return nil, err
	}
	id := m.plan.Table.IDKind.Format(m.document.ID)
	for i, step := range m.plan.steps {
		keep, err := step.apply(Row{ID: id, message: message.ProtoReflect(), reads: m.plan.Config.Steps[i].Reads})
		if err != nil {
			return nil, m.Reject("step "+step.Name, err)
		}
		if !keep {
			return nil, ErrFiltered
		}
	}
	payload, err := proto.MarshalOptions{Deterministic: true, AllowPartial: true}.Marshal(message)
	if err != nil {
		return nil, m.Reject("steps", err)
	}
	return payload, nil
}

// apply keeps a panic in a team's code from ending the server.
func (s *Step) apply(row Row) (keep bool, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	return s.Apply(row)
}
