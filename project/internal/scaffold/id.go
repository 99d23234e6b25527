package scaffold

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/record"
	"github.com/winnow-project/winnow/schema/spelling"
)

const maxIDParts = 8

var (
	idName    = regexp.MustCompile(`^[a-z]{0,2}id$|(^|_)(id|uuid|guid|key|sku|isbn|code|url|link|href)$`)
	titleName = regexp.MustCompile(`^name$|(^|_)(title|headline|subject)$`)
)

// chooseID finds what identifies a row. A wrong choice would merge different rows, so a column
// whose values repeat is taken only if the repeats look like one thing listed again.
func (p *project) chooseID() {
	var candidates []*field
	for _, f := range p.row.fields {
		f.longest = longestIDPart(f)
		long := f.longest > schema.MaxTextIDBytes/2
		if !f.repeated && f.message == nil && f.kind != typeAny && f.kind != typeBytes && f.kind != typeTextMap && !long {
			f.setDamagedApart()
			candidates = append(candidates, f)
		}
	}
	var title *field
	if i := slices.IndexFunc(candidates, func(f *field) bool { return f.kind == typeString && titleName.MatchString(f.name) }); i >= 0 {
		title = candidates[i]
	}
	named := slices.DeleteFunc(slices.Clone(candidates), func(f *field) bool {
		if f.name == "id" { // its few blanks are bad rows
			return len(f.values)*2 <= p.sample.count
		}
		return !idName.MatchString(f.name) && f.column != "_id" || len(f.values) < p.sample.count
	})
	for _, fits := range []func(*field) bool{
		func(f *field) bool { return f.name == "id" && p.mayBeID(f, title) },
		func(f *field) bool { return f.column == "_id" && p.mayBeID(f, title) },
		func(f *field) bool { return distinct(f.values) >= len(p.sample.hashes) },
		func(f *field) bool { return title != nil && title.name != "name" && p.goTogether(f, title) },
	} {
		if i := slices.IndexFunc(named, fits); i >= 0 {
			p.takeID(named[i])
			return
		}
	}
	if i := slices.IndexFunc(named, func(f *field) bool { return f.name == "id" }); i >= 0 {
		p.note("The column %q is not the id, since most rows repeat a value of it.", named[i].column)
	}
	p.joinID(candidates, title)
}

// mayBeID reports whether a column that is called the id can be it: it keeps most rows apart, or repeats as it would in updates.
func (p *project) mayBeID(f, title *field) bool {
	if f.column != p.sample.mergesMost && p.keepsMostApart(distinct(f.values)) || title != nil && p.goTogether(f, title) {
		return true
	}
	// Each dated folder may be a dump of the same rows.
	inEachDump := p.sample.oneGroup().split(f).split(&field{values: p.sample.dumps}).groups
	return inEachDump >= len(p.sample.hashes) && (title == nil || p.determineEachOther(f, title))
}

func (p *project) keepsMostApart(ids int) bool { return ids*2 > len(p.sample.hashes) }

// setDamagedApart makes each value that a spreadsheet has damaged differ from the others. A load refuses their rows, and does not merge them.
func (f *field) setDamagedApart() {
	if f.kind != typeString && !idName.MatchString(f.name) {
		return
	}
	for i, v := range f.values {
		err := spelling.CheckID([]byte(v.text))
		if err == nil {
			continue
		}
		if f.damaged == 0 {
			f.values, f.damage = slices.Clone(f.values), record.BadValue(v.text, err)
		}
		f.damaged++
		f.values[i].text = fmt.Sprint("#", v.row)
	}
}

// longestIDPart returns the most bytes that a value of f would take in an id, where | and \ are escaped.
func longestIDPart(f *field) (longest int) {
	for _, v := range f.values {
		size := len(v.text)
		if f.kind != typeInt && f.kind != typeFloat {
			if size += strings.Count(v.text, "|") + strings.Count(v.text, `\`); strings.Contains(v.text, "\x00") {
				return schema.MaxTextIDBytes
			}
		}
		longest = max(longest, size)
	}
	return longest
}

// goTogether reports whether the rows that share an id are one thing, listed a few times.
func (p *project) goTogether(id, title *field) bool {
	ids := distinct(id.values)
	return ids > 1 && ids*4 >= p.sample.count && p.determineEachOther(id, title)
}

// determineEachOther reports whether two fields nearly always do.
func (p *project) determineEachOther(a, b *field) bool {
	pairs := p.sample.oneGroup().split(a).split(b).groups
	return min(distinct(a.values), distinct(b.values))*10 >= pairs*9
}

// idParts returns the fields whose values make the id.
func (p *project) idParts() []*field {
	if p.idFrom != nil || p.id == nil {
		return p.idFrom
	}
	return []*field{p.id}
}

func (p *project) takeID(f *field) {
	p.id = f
	isNumber := f.kind == typeInt || f.kind == typeFloat // 17850.0 is the id 17850
	f.kind = typeString
	if isNumber && share(f.values, isIntID) == 1 {
		f.kind = typeInt
	}
	blanks := p.sample.count - len(f.values)
	if blanks > 0 {
		p.note("%d of the rows examined have no id, and stop a load unless --max-bad-rows allows them.", blanks)
	}
	p.noteIDs(distinct(f.values) + blanks)
}

func isIntID(text string) bool {
	_, err := (&spelling.Style{DecimalMark: '.'}).Int(text)
	return err == nil && text[0] >= '0' && text[0] <= '9'
}

func (p *project) noteIDs(ids int) {
	if repeats := p.sample.count - ids; repeats > 0 {
		p.note("%d of the %d rows examined repeat an earlier id. The last row for an id wins.", repeats, p.sample.count)
	}
	for _, part := range p.idParts() {
		if part.damaged > 0 {
			p.note("%d of the rows examined are bad rows, which stop a load unless --max-bad-rows allows them. In %s, %s.", part.damaged, part.name, part.damage)
		}
	}
}

func (p *project) note(format string, args ...any) {
	p.idNotes = append(p.idNotes, fmt.Sprintf(format, args...))
}

// joinID adds an id made of the fewest fields that it finds to tell the rows apart. It leaves no id if they do not.
func (p *project) joinID(candidates []*field, title *field) {
	p.id = &field{name: p.row.taken.claim("id"), kind: typeString, note: "made from other fields: see id_from in winnow.yaml"}
	p.id.column = p.id.name
	p.row.fields = slices.Insert(p.row.fields, 0, p.id)
	rows, room := p.sample.oneGroup(), schema.MaxTextIDBytes
	add := func(f *field) { rows, p.idFrom, room = rows.split(f), append(p.idFrom, f), room-f.longest-1 }
	if title != nil {
		add(title)
	}
	// Fields that every row has make steadier ids than those that some lack, and names than measures.
	complete := func(f *field) bool { return len(f.values) == p.sample.count }
	for _, fits := range []func(*field) bool{
		func(f *field) bool { return complete(f) && f.kind != typeFloat && f.kind != typeBool },
		func(f *field) bool { return f.kind == typeString },
		func(*field) bool { return true },
	} {
		for len(p.idFrom) < maxIDParts && (rows.groups < p.sample.count || p.idFrom == nil) {
			var best *field
			most := rows.groups
			for _, f := range candidates {
				if fits(f) && f.longest < room {
					if groups := rows.split(f).groups; groups > most || best == nil && p.idFrom == nil {
						best, most = f, groups
					}
				}
			}
			if best == nil {
				break
			}
			add(best)
		}
	}
	slices.SortFunc(p.idFrom, func(a, b *field) int { return slices.Index(candidates, a) - slices.Index(candidates, b) })
	p.noteIDs(rows.groups)
	if p.idFrom == nil || !p.keepsMostApart(rows.groups) {
		p.id = nil
	}
}
