// Package mapping turns a table's rows into an index's documents. Full builds and deltas both use it.
package mapping

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/winnow-project/winnow/index/shard"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/pb"
)

// Limits on what one row may put into an index.
const (
	MaxKeywordBytes = 32 << 10
	MaxTextBytes    = 32 << 20
)

// Plan is a compiled index config. It is immutable.
type Plan struct {
	Config *pb.IndexConfig
	Table  *schema.Table
	// Families are those that a document depends on: the ones that hold a field in use, and the required ones.
	// The derived families follow them.
	Families    []schema.Family
	Derivations []Derivation

	stored    int             // How many of Families are not derived.
	used      map[string]bool // See compiler.
	root      *node
	slots     int
	idLeaf    *leaf
	variables map[string]variable
	where     *source
	fields    []fieldPlan
	steps     []*Step
	// missingStep is set if this binary cannot map rows as the config says. The plan still tells what they depend on.
	missingStep error
}

type fieldPlan struct {
	*pb.IndexField
	source   *source
	unit     time.Duration
	location *time.Location
}

// Compile prepares a config for mapping.
func Compile(config *pb.IndexConfig) (*Plan, error) {
	table, err := schema.FromSpec(config.Table)
	if err != nil {
		return nil, err
	}
	location, err := time.LoadLocation(config.Timezone)
	if err != nil {
		return nil, err
	}
	c := newCompiler(table)
	p := &Plan{Config: config, Table: table, used: c.used, root: &c.root, variables: c.variables}
	p.steps, p.missingStep = findSteps(config)
	for _, step := range config.Steps {
		if err := c.step(step); err != nil {
			return nil, err
		}
	}
	if p.where, err = c.condition(config.Where); err != nil {
		return nil, fmt.Errorf("where: %w", err)
	}
	for _, field := range config.Fields {
		source, err := c.source(field.From)
		if err != nil {
			return nil, fmt.Errorf("field %s: %w", field.Name, err)
		}
		p.fields = append(p.fields, fieldPlan{IndexField: field, source: source, unit: timeUnits[field.Unit], location: location})
	}
	if id := c.root.child(table.IDField.Number()); id != nil {
		p.idLeaf = id.leaf
	}
	for i, family := range table.Families {
		if c.families[i] || family.Required || !slices.Contains(c.families, true) {
			p.Families = append(p.Families, family)
		}
	}
	p.slots, p.stored = c.slots, len(p.Families)
	return p, p.addDerivations()
}

// FamilyNames returns the names of Families.
func (p *Plan) FamilyNames() []string {
	names := make([]string, len(p.Families))
	for i, family := range p.Families {
		names[i] = family.Name
	}
	return names
}

// ErrOutgrown is the cause of an error about a table whose values no longer fit the schema in a config.
var ErrOutgrown = errors.New("start again from a new snapshot")

// CheckReads fails if the table, as it is now, may hold numbers that the plan would cut to 32 bits, or if a step is missing.
func (p *Plan) CheckReads(now *schema.Table) error {
	old, fields := p.Table.Shape().Fields, now.Shape().Fields
	for _, numbers := range slices.Sorted(maps.Keys(old)) {
		if topLevel, _, _ := strings.Cut(old[numbers].Name, "."); p.used[topLevel] && old[numbers].WidensTo(fields[numbers]) {
			return fmt.Errorf("it was built when field %s was %s, which is now %s; %w",
				fields[numbers].Name, old[numbers].Type, fields[numbers].Type, ErrOutgrown)
		}
	}
	return p.missingStep
}

// Cell is a row's part in one family.
type Cell struct {
	Payload []byte
	Present bool
}

// Why a row has no document.
var (
	// ErrWithheld is for a row that lacks a required family, or has none of the index's.
	ErrWithheld = errors.New("the row is incomplete")
	// ErrFiltered is for a row that fails the where condition, or that a step does not keep.
	ErrFiltered = errors.New("the row fails the condition")
)

// Rejection is for a sound row whose values cannot be indexed.
type Rejection struct {
	ID, Part string
	Cause    error
}

func (r *Rejection) Error() string { return fmt.Sprintf("row %s, %s: %v", r.ID, r.Part, r.Cause) }

// Mapper holds the buffers for mapping one row after another.
type Mapper struct {
	plan     *Plan
	document shard.Document
	slots    [][]value
	// makingText is set during an expression that gives text, where one blank number must not cost the rest.
	makingText bool
	results    []value
	fresh      []bool // By derivation: whether the row has its cell.

	cells     []Cell
	message   *dynamicpb.Message // Nil unless an expression has needed it for this row.
	malformed error
}

// NewMapper returns a mapper for one goroutine.
func (p *Plan) NewMapper() *Mapper {
	return &Mapper{
		plan: p, slots: make([][]value, p.slots), fresh: make([]bool, len(p.Derivations)),
		document: shard.Document{Fields: make([]shard.Values, len(p.fields))},
	}
}

// Map takes a row's cells in the order of the plan's Families. The document aliases them, and is valid until
// the next call. An error other than ErrWithheld, ErrFiltered or a *Rejection means that a cell is malformed.
func (m *Mapper) Map(id schema.ID, cells []Cell) (*shard.Document, error) {
	m.document.ID, m.cells, m.message, m.malformed = id, cells[:m.plan.stored], nil, nil
	if err := m.decode(); err != nil {
		return nil, err
	}
	err := m.fill()
	if m.malformed != nil {
		return nil, m.malformed
	}
	if err == nil {
		err = m.applyDerived(cells)
	}
	return &m.document, err
}

func (m *Mapper) decode() error {
	m.clearSlots()
	complete, inhabited := true, false
	for i, cell := range m.cells {
		if err := m.plan.root.decode(cell.Payload, m.slots); err != nil {
			return m.malformedCell(i, err)
		}
		complete, inhabited = complete && (cell.Present || !m.plan.Families[i].Required), inhabited || cell.Present
	}
	if !complete || !inhabited {
		return ErrWithheld
	}
	if len(m.plan.Config.Steps) > 0 {
		payload, err := m.applySteps()
		if err != nil {
			return err
		}
		m.clearSlots()
		if err := m.plan.root.decode(payload, m.slots); err != nil {
			return m.Reject("steps", err)
		}
	}
	if leaf := m.plan.idLeaf; leaf != nil {
		id := value{kind: leaf.kind, text: m.document.ID}
		if m.plan.Table.IDKind == schema.IntIDs {
			id.bits = binary.BigEndian.Uint64(m.document.ID)
		}
		m.slots[leaf.slot] = append(m.slots[leaf.slot], id)
	}
	return nil
}

func (m *Mapper) clearSlots() {
	for i := range m.slots {
		m.slots[i] = m.slots[i][:0]
	}
}

// MalformedError reports a payload that is not the table's protobuf message.
type MalformedError struct {
	ID, Family string
	Cause      error
}

func (e *MalformedError) Error() string {
	return fmt.Sprintf("the cell of row %s in family %s does not fit the table's message: %v", e.ID, e.Family, e.Cause)
}

func (m *Mapper) malformedCell(family int, cause error) error {
	return &MalformedError{ID: m.plan.Table.IDKind.Format(m.document.ID), Family: m.plan.Families[family].Name, Cause: cause}
}

// Reject words a reason why the current row cannot be indexed.
func (m *Mapper) Reject(part string, cause error) error {
	return &Rejection{ID: m.plan.Table.IDKind.Format(m.document.ID), Part: part, Cause: cause}
}

func (m *Mapper) fill() error {
	if m.plan.where != nil {
		values, err := m.evaluate(m.plan.where)
		if err == nil && len(values) > 0 && values[0].kind != kindBool {
			err = fmt.Errorf("it gave a %s instead of true or false", values[0].kind)
		}
		if err != nil {
			return m.Reject("where", err)
		}
		if len(values) == 0 || values[0].bits == 0 {
			return ErrFiltered
		}
	}
	textBytes := 0
	for i := range m.plan.fields {
		field, out := &m.plan.fields[i], &m.document.Fields[i]
		err := m.fillField(field, out)
		for _, text := range out.Texts {
			textBytes += len(text)
		}
		if textBytes > MaxTextBytes {
			err = fmt.Errorf("the document's text is past the limit of %d MiB", MaxTextBytes>>20)
		}
		if err != nil {
			return m.Reject("field "+field.Name, err)
		}
	}
	return nil
}

func (m *Mapper) fillField(field *fieldPlan, out *shard.Values) error {
	out.Reset()
	values, err := m.evaluate(field.source)
	if len(values) > 1 && !field.source.list {
		return errors.New("it gave a list, and its type is not known to be one")
	}
	for i := 0; err == nil && i < len(values); i++ {
		if field.source.kind == kindUnknown {
			err = checkKind(field.IndexField, values[i].kind)
		}
		if err == nil {
			err = field.put(out, values[i])
		}
	}
	return err
}

// evaluate returns a source's values, valid until the next call.
func (m *Mapper) evaluate(s *source) ([]value, error) {
	if s.leaf == nil {
		m.makingText = s.kind == kindString
		result, _, err := s.expression.Eval(activation{m})
		if errors.Is(err, errBlank) {
			return nil, nil
		}
		if err == nil {
			m.results, err = appendCEL(m.results[:0], result)
		}
		return m.results, err
	}
	if collected := m.slots[s.leaf.slot]; s.list || len(collected) == 1 || len(collected) == 0 && s.leaf.optional {
		return collected, nil
	}
	m.results = append(m.results[:0], m.single(s.leaf))
	return m.results, nil
}

// single returns a singular field's value, which as in protobuf is the last that the row gives.
func (m *Mapper) single(l *leaf) value {
	if collected := m.slots[l.slot]; len(collected) > 0 {
		return collected[len(collected)-1]
	}
	return l.zero
}
