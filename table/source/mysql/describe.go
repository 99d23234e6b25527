package mysql

import (
	"regexp"
	"slices"
	"strings"

	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/patch"
	"github.com/winnow-project/winnow/table/source"
)

// description is the server's table as it is now.
type description struct {
	// columns are those that fill fields, and others the names of the rest.
	columns []column
	others  []string
	// key is a unique index within the columns of the id, as places in columns.
	key []int
}

func (s Source) names() (database, table string) {
	database, table, _ = strings.Cut(s.Table, ".")
	return database, table
}

func quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

func (s Source) quotedTable() string {
	database, table := s.names()
	return quote(database) + "." + quote(table)
}

func (d *description) find(name string) int {
	return slices.IndexFunc(d.columns, func(c column) bool { return strings.EqualFold(c.name, name) })
}

// fields returns the field of each column that has one.
func (d *description) fields() map[string]string {
	fields := map[string]string{}
	for _, c := range d.columns {
		fields[c.name] = c.target.Name
	}
	return fields
}

var cascade = regexp.MustCompile(`(?m)^\s*CONSTRAINT .* FOREIGN KEY .* (ON (DELETE|UPDATE) (CASCADE|SET NULL|SET DEFAULT))`)

// describe reads the table's definition, and refuses one that cannot be followed.
func (s *server) describe(mapping *patch.Mapping, table *schema.Table) (*description, error) {
	if err := s.checkDefinition(); err != nil {
		return nil, err
	}
	database, name := s.names()
	rows, err := s.queryWith("SELECT COLUMN_NAME, DATA_TYPE, COLUMN_TYPE, CHARACTER_SET_NAME, IS_NULLABLE FROM information_schema.COLUMNS "+
		"WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ? ORDER BY ORDINAL_POSITION", database, name)
	if err != nil {
		return nil, err
	}
	d := &description{}
	for _, row := range rows {
		target, mapped := mapping.Target(row[0])
		if !mapped {
			d.others = append(d.others, row[0])
			continue
		}
		c := column{name: row[0], target: target, form: forms[row[1]], declared: row[2], nullable: row[4] == "YES"}
		if c.form == formUnknown {
			return nil, unreadable(c.name, "type "+row[1])
		}
		if err := c.setCharset(row[3]); err != nil {
			return nil, err
		}
		if twin := slices.IndexFunc(d.columns, func(other column) bool { return other.target.Name == target.Name }); twin >= 0 {
			return nil, source.Stopf("columns %s and %s both fill field %s; leave one out, as in `columns: {%[2]s: null}`", d.columns[twin].name, c.name, target.Name)
		}
		d.columns = append(d.columns, c)
	}
	if !slices.ContainsFunc(d.columns, func(c column) bool { return c.target.Family != "" }) {
		return nil, source.Stopf("no column of %s (%s) is named like a field of the source's families; map them under `columns`", s.Table, strings.Join(d.others, ", "))
	}
	return d, s.findKey(d, table)
}

func unreadable(column, what string) error {
	return source.Stopf("column %s has %s, which Winnow cannot read from a binlog; leave it out with `columns: {%[1]s: null}`", column, what)
}

func (s *server) checkDefinition() error {
	database, name := s.names()
	rows, err := s.queryWith("SELECT TABLE_TYPE FROM information_schema.TABLES WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ?", database, name)
	switch {
	case err != nil:
		return err
	case len(rows) == 0:
		return source.Stopf("the server has no table %s that user %s may read; check mysql.table, and grant SELECT", s.Table, s.User)
	case rows[0][0] == "VIEW":
		return source.Stopf("%s is a view, which has no rows in the binlog; follow its tables, each with families of its own", s.Table)
	case rows[0][0] != "BASE TABLE":
		return source.Stopf("%s is %s, so the binlog does not have its rows as a SELECT does; follow a plain table", s.Table, rows[0][0])
	}
	if rows, err = s.query("SHOW CREATE TABLE " + s.quotedTable()); err != nil || s.IgnoreCascades {
		return err
	}
	if found := cascade.FindStringSubmatch(rows[0][1]); found != nil {
		return source.Stopf("%s has a foreign key with %s, and the binlog leaves out the changes that this makes; "+
			"if no parent row is ever deleted or renumbered, set `ignore_cascades: true`", s.Table, found[1])
	}
	return nil
}

// findKey picks a unique index that shows each id to have one row, and by which the copy can page.
func (s *server) findKey(d *description, table *schema.Table) error {
	database, name := s.names()
	rows, err := s.queryWith("SELECT INDEX_NAME, COLUMN_NAME FROM information_schema.STATISTICS "+
		"WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ? AND NON_UNIQUE = 0 ORDER BY INDEX_NAME <> 'PRIMARY', INDEX_NAME, SEQ_IN_INDEX", database, name)
	if err != nil {
		return err
	}
	isID := func(c column) bool { return c.target.Field == table.IDField }
	hasID := slices.ContainsFunc(d.columns, isID)
	for len(rows) > 0 {
		var key []int
		for index := rows[0][0]; len(rows) > 0 && rows[0][0] == index; rows = rows[1:] {
			key = append(key, d.find(rows[0][1]))
		}
		unfit := func(i int) bool {
			if i < 0 || !d.columns[i].form.pages() {
				return true
			}
			c := d.columns[i]
			return hasID && !isID(c) || !hasID && (!c.target.Identifies || c.nullable)
		}
		if !slices.ContainsFunc(key, unfit) {
			d.key = key
			return nil
		}
	}
	return source.Stopf("no primary or unique key of %s fills the table's id; name the column that identifies a row, as in `columns: {COLUMN: %s}`",
		s.Table, table.IDField.Name())
}

// charsets returns the character set of each collation, which is what the binlog records.
func (s *server) charsets() (map[string]string, error) {
	rows, err := s.query("SELECT ID, CHARACTER_SET_NAME FROM information_schema.COLLATIONS")
	if slices.ContainsFunc(rows, func(row []string) bool { return row[0] == "" }) {
		// Since MariaDB 10.10, collations that serve several character sets have their numbers here.
		rows, err = s.query("SELECT ID, CHARACTER_SET_NAME FROM information_schema.COLLATION_CHARACTER_SET_APPLICABILITY")
	}
	charsets := map[string]string{}
	for _, row := range rows {
		charsets[row[0]] = row[1]
	}
	return charsets, err
}
