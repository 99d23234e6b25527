package mapping

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/zeebo/xxh3"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/winnow-project/winnow/index/analysis"
	"github.com/winnow-project/winnow/index/shard"
	"github.com/winnow-project/winnow/internal/version"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/pb"
)

// The payload of a derived cell is
//
//	format byte | u64 fingerprint of the function and its input texts | body
//
// The body of a vector is its float32s. That of tokens is, for each input text, a varint length and
// what analysis.AppendTokens gave. Numbers are little-endian.
const (
	derivedFormat     = 1
	derivedHeaderSize = 1 + 8
	floatSize         = 4

	tokensFamilyPrefix = schema.DerivedPrefix + "tokens."
	vectorFamilyPrefix = schema.DerivedPrefix + "vector."
)

// Derivation is a cell that is computed from a row's texts: the tokens of an index's chinese fields, or one field's vector.
type Derivation struct {
	// Family is named after the index for tokens. For a vector it is named after the model and its input, so that
	// indexes share it, and a package keeps its own vectors while those of a new model are computed.
	Family string
	// One of Analyzer and Embedding is set.
	Analyzer  *analysis.Analyzer
	Embedding *pb.Embedding
	// Function fingerprints the analyzer with its dictionary, or the model.
	Function uint64

	fields []int
	cell   int // Family's place in the plan's Families.
}

// inputType is the type that a field's source must suit.
func inputType(field *pb.IndexField) pb.IndexField_Type {
	if field.Embedding != nil {
		return pb.IndexField_TEXT
	}
	return field.Type
}

func (p *Plan) addDerivations() error {
	analyzers, err := shard.Analyzers(p.Config)
	if err != nil {
		return err
	}
	tokens := Derivation{Family: tokensFamilyPrefix + p.Config.Name}
	for i, field := range p.Config.Fields {
		if model := field.Embedding; model != nil {
			recipe := fmt.Appendf(nil, "%q %q %d %q %d %q", model.Model, model.Revision, model.Dimensions, model.DocumentPrefix, model.MaxCharacters, field.From)
			for _, step := range p.Config.Steps { // They may change the text. A new version embeds only the texts that it changes.
				recipe = fmt.Appendf(recipe, " %q", step.Name)
			}
			sum := sha256.Sum256(recipe)
			function := binary.BigEndian.Uint64(sum[:])
			p.addDerivation(Derivation{Family: fmt.Sprintf("%s%016x", vectorFamilyPrefix, function), Embedding: model, Function: function, fields: []int{i}})
		} else if field.Analyzer == analysis.Chinese { // The other analyzers split a text about as fast as its tokens can be read.
			tokens.Analyzer, tokens.fields = analyzers[i], append(tokens.fields, i)
		}
	}
	if tokens.Analyzer != nil {
		tokens.Function = xxh3.HashString(tokens.Analyzer.Fingerprint())
		p.addDerivation(tokens)
	}
	return nil
}

func (p *Plan) addDerivation(d Derivation) {
	if d.cell = slices.Index(p.FamilyNames(), d.Family); d.cell < 0 {
		d.cell, p.Families = len(p.Families), append(p.Families, schema.Family{Name: d.Family})
	}
	p.Derivations = append(p.Derivations, d)
}

// DecidingFamilies names those of Families that decide a document, which cached tokens do not.
func (p *Plan) DecidingFamilies() []string {
	return slices.DeleteFunc(p.FamilyNames(), func(name string) bool { return name == tokensFamilyPrefix+p.Config.Name })
}

// Narrow returns the plan of the same rows with only a derivation's fields, which has that derivation alone.
func (p *Plan) Narrow(d Derivation) (*Plan, error) {
	narrow := proto.CloneOf(p.Config)
	narrow.Fields = nil
	for _, field := range d.fields {
		narrow.Fields = append(narrow.Fields, p.Config.Fields[field])
	}
	return Compile(narrow)
}

// Stale reports whether the last document lacks a derivation's cell for its present texts, and if so returns
// their fingerprint. A document whose texts are blank needs no cell.
func (m *Mapper) Stale(derivation int) (fingerprint uint64, stale bool) {
	if d := &m.plan.Derivations[derivation]; !m.fresh[derivation] && !d.blank(&m.document) {
		return d.fingerprint(&m.document), true
	}
	return 0, false
}

// MissingVectors counts the last document's vectors that were left out for being stale.
func (m *Mapper) MissingVectors() (missing int64) {
	for i, fresh := range m.fresh {
		if d := &m.plan.Derivations[i]; d.Embedding != nil && !fresh && !d.blank(&m.document) {
			missing++
		}
	}
	return missing
}

func (m *Mapper) applyDerived(cells []Cell) error {
	for i := range m.plan.Derivations {
		d := &m.plan.Derivations[i]
		payload := cells[d.cell].Payload
		if len(payload) > 0 && payload[0] > derivedFormat {
			return version.CheckFormat("derived family "+d.Family, int(payload[0]), derivedFormat)
		}
		m.fresh[i] = len(payload) > derivedHeaderSize && binary.LittleEndian.Uint64(payload[1:]) == d.fingerprint(&m.document) &&
			d.read(payload[derivedHeaderSize:], &m.document)
	}
	return nil
}

func (d *Derivation) fingerprint(document *shard.Document) uint64 {
	fingerprint := d.Function
	for _, field := range d.fields {
		for _, text := range document.Fields[field].Texts {
			fingerprint = xxh3.HashSeed(text, fingerprint+1)
		}
	}
	return fingerprint
}

func (d *Derivation) blank(document *shard.Document) bool {
	return !slices.ContainsFunc(d.fields, func(field int) bool {
		return slices.ContainsFunc(document.Fields[field].Texts, func(text []byte) bool { return len(bytes.TrimSpace(text)) > 0 })
	})
}

// read gives a document the content of a body, and reports whether that was sound.
func (d *Derivation) read(body []byte, document *shard.Document) bool {
	if d.Embedding != nil {
		return readVector(body, &document.Fields[d.fields[0]])
	}
	for _, field := range d.fields {
		values := &document.Fields[field]
		for range values.Texts {
			tokens, size := protowire.ConsumeBytes(body)
			if size < 0 {
				return false
			}
			values.Tokens, body = append(values.Tokens, tokens), body[size:]
		}
	}
	return len(body) == 0
}

func readVector(body []byte, values *shard.Values) bool {
	for ; len(body) >= floatSize; body = body[floatSize:] {
		element := math.Float32frombits(binary.LittleEndian.Uint32(body))
		if element-element != 0 {
			break
		}
		values.Vector = append(values.Vector, element)
	}
	if len(body) > 0 {
		values.Vector = values.Vector[:0]
	}
	return len(body) == 0
}

func appendDerivedHeader(dst []byte, fingerprint uint64) []byte {
	return binary.LittleEndian.AppendUint64(append(dst, derivedFormat), fingerprint)
}

// AppendVectorCell appends the payload for the vector of the texts with a fingerprint.
func AppendVectorCell(dst []byte, fingerprint uint64, vector []float32) []byte {
	dst = appendDerivedHeader(dst, fingerprint)
	for _, element := range vector {
		dst = binary.LittleEndian.AppendUint32(dst, math.Float32bits(element))
	}
	return dst
}

// AppendTokensCell splits the texts with a fingerprint, and appends the payload for their tokens.
func AppendTokensCell(dst []byte, fingerprint uint64, tokenizer *analysis.Tokenizer, texts [][]byte) []byte {
	dst = appendDerivedHeader(dst, fingerprint)
	var length [binary.MaxVarintLen64]byte
	for _, text := range texts {
		start := len(dst)
		dst = analysis.AppendTokens(dst, tokenizer.Split(text))
		dst = slices.Insert(dst, start, binary.AppendUvarint(length[:0], uint64(len(dst)-start))...)
	}
	return dst
}
