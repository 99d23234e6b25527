package mysql

import (
	"slices"
	"strings"
)

// effect is what a statement in the binlog means for the table that is followed.
type effect uint8

const (
	harmless effect = iota
	begins
	commits
	aborts
	undoes   // rows that are already logged may not stay
	mayHide  // it writes elsewhere and is logged as text, so that what its triggers do is not logged
	rewrites // values change with no row events, which another copy makes up for
	loses    // the table is emptied or gone, or changes in a way that the user must look at
)

type statement struct {
	effect effect
	what   string
}

// tableName is the table that is followed.
type tableName struct {
	database, name string
	anyCase        bool
}

func (t tableName) same(a, b string) bool { return a == b || t.anyCase && strings.EqualFold(a, b) }

func (t tableName) is(database, name string) bool {
	return t.same(name, t.name) && t.same(database, t.database)
}

// token is a word, a quoted name or one mark. Strings and comments are dropped.
type token struct {
	text   string
	quoted bool
}

type tokens []token

func tokenize(query string) (found tokens) {
	skipTo := func(end string) { _, query, _ = strings.Cut(query, end) }
	for query != "" {
		switch c := query[0]; {
		case c <= ' ':
			query = query[1:]
		case strings.HasPrefix(query, "/*!") || strings.HasPrefix(query, "/*M!"): // which the server runs
			skipTo("!")
			query = strings.TrimLeft(query, "0123456789")
		case strings.HasPrefix(query, "*/"):
			query = query[2:]
		case strings.HasPrefix(query, "/*"):
			query = query[2:]
			skipTo("*/")
		case c == '#' || strings.HasPrefix(query, "--") && (len(query) == 2 || query[2] <= ' '):
			skipTo("\n")
		case c == '`' || c == '"' || c == '\'':
			var text string
			text, query = unquote(query)
			if c != '\'' {
				found = append(found, token{text, true})
			}
		default:
			end := strings.IndexFunc(query, func(r rune) bool {
				return r < 0x80 && r != '_' && r != '$' && (r < '0' || r > '9') && (r|0x20 < 'a' || r|0x20 > 'z')
			})
			if end < 0 {
				end = len(query)
			}
			end = max(end, 1)
			found, query = append(found, token{text: query[:end]}), query[end:]
		}
	}
	return found
}

func unquote(query string) (text, rest string) {
	var content []byte
	for i, mark := 1, query[0]; i < len(query); i++ {
		escaped := i+1 < len(query) && (query[i] == mark && query[i+1] == mark || query[i] == '\\' && mark != '`')
		if escaped {
			i++
		} else if query[i] == mark {
			return string(content), query[i+1:]
		}
		content = append(content, query[i])
	}
	return string(content), ""
}

// at reports whether the token at i is one of some keywords.
func (ts tokens) at(i int, keywords ...string) bool {
	return i >= 0 && i < len(ts) && !ts[i].quoted && slices.ContainsFunc(keywords, func(k string) bool { return strings.EqualFold(k, ts[i].text) })
}

// skip drops any of some keywords from the front.
func (ts tokens) skip(keywords ...string) tokens {
	for ts.at(0, keywords...) {
		ts = ts[1:]
	}
	return ts
}

// cut divides at the first of some keywords that is outside brackets.
func (ts tokens) cut(keywords ...string) (before, after tokens) {
	depth := 0
	for i := range ts {
		switch {
		case ts.at(i, "("):
			depth++
		case ts.at(i, ")"):
			depth--
		case depth == 0 && ts.at(i, keywords...):
			return ts[:i], ts[i+1:]
		}
	}
	return ts, nil
}

// classifier reads as much of a statement as says whether it is about the table.
type classifier struct {
	table    tableName
	database string // the statement's default
	fills    func(column string) bool
}

// name consumes a table's name, and reports whether it is the one that is followed.
func (c classifier) name(ts tokens) (ours bool, rest tokens) {
	switch {
	case len(ts) > 2 && ts.at(1, "."):
		return c.table.is(ts[0].text, ts[2].text), ts[3:]
	case len(ts) > 0:
		return c.table.is(c.database, ts[0].text), ts[1:]
	}
	return false, nil
}

func (c classifier) startsWithTable(ts tokens) bool {
	ours, _ := c.name(ts)
	return ours
}

func (c classifier) mentionsTable(ts tokens) bool {
	for i := range ts {
		if !ts.at(i-1, ".") && c.startsWithTable(ts[i:]) {
			return true
		}
	}
	return false
}

func lostIf(lost bool, what string) statement {
	if lost {
		return statement{loses, what}
	}
	return statement{}
}

// writes is for a statement that changes rows. The server's own tables, where hosted services keep a heartbeat, have no triggers.
func (c classifier) writes(ours bool, target tokens) statement {
	database := c.database
	if target.at(1, ".") {
		database = target[0].text
	}
	switch {
	case ours:
		return statement{loses, "a change to the table that a session logged as a statement, with its own binlog_format,"}
	case database == "mysql":
		return statement{}
	}
	return statement{effect: mayHide}
}

func classify(query, database string, table tableName, fills func(column string) bool) statement {
	switch {
	case query == "BEGIN" || strings.HasPrefix(query, "XA START"):
		return statement{effect: begins}
	case query == "COMMIT":
		return statement{effect: commits}
	case query == "ROLLBACK":
		return statement{aborts, "a ROLLBACK"}
	case strings.HasPrefix(query, "ROLLBACK TO"):
		return statement{undoes, "a ROLLBACK TO SAVEPOINT"}
	case strings.HasPrefix(query, "XA END"):
		return statement{undoes, "a two-phase commit (XA)"}
	}
	c, ts := classifier{table, database, fills}, tokenize(query)
	if ts.at(0, "SET") && ts.at(1, "STATEMENT") {
		_, ts = ts.cut("FOR")
	}
	if len(ts) < 2 {
		return statement{}
	}
	switch rest := ts[1:]; strings.ToUpper(ts[0].text) {
	case "TRUNCATE":
		return lostIf(c.startsWithTable(rest.skip("TABLE")), "a TRUNCATE of the table")
	case "DROP", "CREATE":
		return c.dropOrCreate(ts)
	case "RENAME":
		return c.rename(rest)
	case "ALTER":
		return c.alter(rest)
	case "INSERT", "REPLACE":
		target := rest.skip("LOW_PRIORITY", "DELAYED", "HIGH_PRIORITY", "IGNORE", "INTO")
		return c.writes(c.startsWithTable(target), target)
	case "UPDATE", "DELETE", "WITH":
		targets, _ := rest.cut("SET", "WHERE")
		return c.writes(c.mentionsTable(targets), targets.skip("FROM"))
	case "LOAD":
		_, target := rest.cut("TABLE")
		return c.writes(c.startsWithTable(target), target)
	case "SELECT", "DO": // which is logged only if it calls a function that writes
		return statement{effect: mayHide}
	}
	return statement{}
}

func (c classifier) dropOrCreate(ts tokens) statement {
	if ts.at(0, "CREATE") {
		if !ts.at(1, "OR") {
			return statement{}
		}
		ts = ts[1:].skip("OR", "REPLACE")
	} else {
		ts = ts[1:]
	}
	names := ts[min(1, len(ts)):].skip("IF", "EXISTS")
	if ts.at(0, "DATABASE", "SCHEMA") {
		return lostIf(len(names) > 0 && c.table.same(names[0].text, c.table.database), "a DROP of the table's database")
	}
	for ; ts.at(0, "TABLE", "TABLES"); names = names[1:] {
		var ours bool
		if ours, names = c.name(names); ours || !names.at(0, ",") {
			return lostIf(ours, "a DROP of the table")
		}
	}
	return statement{}
}

var (
	renamedAway = statement{loses, "a RENAME of the table"}
	swappedIn   = statement{rewrites, "another table took its name"}
)

func (c classifier) rename(ts tokens) (result statement) {
	if !ts.at(0, "TABLE", "TABLES") {
		return result
	}
	for ts = ts[1:].skip("IF", "EXISTS"); len(ts) > 0; {
		var pair tokens
		pair, ts = ts.cut(",")
		if from, to := pair.cut("TO"); c.startsWithTable(to) {
			result = swappedIn
		} else if c.startsWithTable(from) {
			result = renamedAway
		}
	}
	return result
}

func (c classifier) alter(ts tokens) (result statement) {
	dropsDuplicates := ts.skip("ONLINE").at(0, "IGNORE")
	if ts = ts.skip("ONLINE", "IGNORE"); !ts.at(0, "TABLE") {
		return result
	}
	ours, ts := c.name(ts[1:].skip("IF", "EXISTS"))
	if ts.at(0, "WAIT") {
		ts = ts[min(2, len(ts)):]
	}
	for ts = ts.skip("NOWAIT"); len(ts) > 0; {
		var clause tokens
		clause, ts = ts.cut(",")
		_, exchanged := clause.cut("TABLE")
		switch renames := clause.at(0, "RENAME") && !clause.at(1, "COLUMN", "INDEX", "KEY"); {
		case renames && c.startsWithTable(clause[1:].skip("TO", "AS")) && !ours:
			return swappedIn
		case renames && ours && !c.startsWithTable(clause[1:].skip("TO", "AS")):
			return renamedAway
		case ours && (dropsDuplicates || c.changesValues(clause)) || c.startsWithTable(exchanged):
			result = statement{rewrites, "an ALTER TABLE may have changed its values"}
		}
	}
	return result
}

// cascades reports whether a clause adds a foreign key by which another table's changes would change this one.
func (ts tokens) cascades() bool {
	for i := range ts {
		if ts.at(i, "ON") && ts.at(i+1, "DELETE", "UPDATE") && ts.at(i+2, "CASCADE", "SET") {
			return true
		}
	}
	return false
}

// changesValues reports whether a clause of ALTER TABLE could change what a SELECT of the mapped columns returns.
func (c classifier) changesValues(clause tokens) bool {
	switch {
	case clause.cascades():
		return true
	case clause.at(0, "CONVERT", "EXCHANGE", "TRUNCATE", "IMPORT") || clause.at(0, "DROP") && clause.at(1, "PARTITION"):
		return true
	case !clause.at(0, "ADD", "DROP", "MODIFY", "CHANGE", "RENAME"),
		clause.at(1, "INDEX", "KEY", "UNIQUE", "FULLTEXT", "SPATIAL", "CONSTRAINT", "FOREIGN", "CHECK", "PARTITION"):
		return false
	}
	names := clause[1:].skip("COLUMN", "IF", "NOT", "EXISTS")
	switch {
	case names.at(0, "(") || names.at(0, "PRIMARY"): // several columns, or a key that turns NULL into zero
	case clause.at(0, "CHANGE", "RENAME"):
		names = names[:min(3, len(names))]
	default:
		names = names[:min(1, len(names))]
	}
	return slices.ContainsFunc(names, func(t token) bool { return c.fills(t.text) })
}
