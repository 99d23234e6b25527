package filereader

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// pathColumn holds each row's file name, from which partition columns are taken. DuckDB prunes
// files by any filter on it, and unlike its own hive_partitioning it never hides a file's column.
const pathColumn = "winnow:path"

// Relation is a source as DuckDB sees it.
type Relation struct {
	// SQL is one SELECT statement.
	SQL string
	// Outline has the same columns, and names one file of each kind. DuckDB plans it sooner than a list of thousands.
	Outline string
	// Paths are the files that it reads.
	Paths []string
}

// scan is the SQL before and after a list of files. Files that read alike share a scan.
type scan struct{ before, after string }

// Relation returns the query over the layout's files. It keeps tidy copies of the files that need
// one in scratch, which should be a lasting folder that only this source uses.
func (l *Layout) Relation(ctx context.Context, scratch string) (Relation, error) {
	if l.Version != layoutVersion {
		return Relation{}, fmt.Errorf("the source was read by another release of Winnow (layout version %d, not %d)", l.Version, layoutVersion)
	}
	s, err := l.Source.settings()
	if err != nil {
		return Relation{}, err
	}
	columns, err := l.resolve()
	if err != nil {
		return Relation{}, err
	}
	paths, err := l.tidyPaths(ctx, s, scratch)
	if err != nil {
		return Relation{}, err
	}
	var relation Relation
	var scans []scan
	files := map[scan][]string{}
	for i := range l.Files {
		if len(l.Files[i].Columns) == 0 {
			continue
		}
		if err := checkLiteralPath(paths[i]); err != nil {
			return Relation{}, fmt.Errorf("%s: %w", paths[i], err)
		}
		key := l.Files[i].scan(s, columns)
		if files[key] == nil {
			scans = append(scans, key)
		}
		files[key] = append(files[key], QuoteText(paths[i]))
		relation.Paths = append(relation.Paths, paths[i])
	}
	selects, outlines := make([]string, len(scans)), make([]string, len(scans))
	for i, key := range scans {
		selects[i] = key.before + "[" + strings.Join(files[key], ", ") + "]" + key.after
		outlines[i] = key.before + "[" + files[key][0] + "]" + key.after
	}
	relation.SQL, relation.Outline = strings.Join(selects, "\nUNION ALL\n"), strings.Join(outlines, "\nUNION ALL\n")
	return relation, nil
}

func (f *FileLayout) scan(s *settings, columns []*sourceColumn) scan {
	positions := map[string]int{}
	var readAs []string
	options := ", hive_partitioning=false"
	for i, own := range f.Columns {
		positions[strings.ToLower(own.Name)] = i + 1
		if f.Format != formatJSON && !own.Folder {
			readAs = append(readAs, QuoteText(own.Name)+": 'VARCHAR'")
		}
	}
	if slices.ContainsFunc(f.Columns, func(own FileColumn) bool { return own.Folder }) {
		options += ", filename=" + QuoteText(pathColumn)
	}
	selected := make([]string, len(columns))
	for i, column := range columns {
		value := "NULL::" + column.String()
		if position := positions[strings.ToLower(column.Name)]; position > 0 {
			own := f.Columns[position-1]
			value = f.value(s, own, column)
			if f.Format == formatJSON && !own.Folder {
				readAs = append(readAs, QuoteText(own.Name)+": "+QuoteText(column.jsonType()))
			}
		}
		selected[i] = value + " AS " + QuoteName(column.Name)
	}
	function := "read_parquet"
	if f.Format != formatParquet {
		if len(readAs) == 0 {
			readAs = []string{"'winnow:none': 'VARCHAR'"}
		}
		function = "read_csv"
		if f.Format == formatJSON {
			function = "read_json"
		}
		options += ", columns={" + strings.Join(readAs, ", ") + "}" + f.textOptions(s)
	}
	return scan{"SELECT " + strings.Join(selected, ", ") + " FROM " + function + "(", options + ")"}
}

// textOptions leaves DuckDB nothing to guess and nothing to forgive.
func (f *FileLayout) textOptions(s *settings) string {
	compression, delimiter, quote, null, header := f.Compression, string(f.Delimiter), `"`, "", f.Header
	switch {
	case f.Untidy:
		compression, delimiter, header = "uncompressed", ",", true
	case f.Format == formatHive:
		quote, null = "", nullMark
	case s.NoQuotes:
		quote = ""
	}
	options := ", compression=" + QuoteText(compression)
	if f.Format == formatJSON {
		return options + fmt.Sprintf(", format='auto', records=true, maximum_object_size=%d", 2*MaxRowBytes*btoi(f.LongRows)+2*batchBytes)
	}
	if f.LongRows {
		options += fmt.Sprintf(", max_line_size=%d, buffer_size=%d", 3*MaxRowBytes, 6*MaxRowBytes)
	}
	return options + fmt.Sprintf(", auto_detect=false, strict_mode=true, header=%t, delim=%s, quote=%s, escape=%[3]s, comment='', nullstr=%s, allow_quoted_nulls=false",
		header, QuoteText(delimiter), QuoteText(quote), QuoteText(null))
}

func btoi(b bool) int {
	if b {
		return 1
	}
	return 0
}

// jsonType is the type in which DuckDB is to read the column from JSON, before any conversion.
func (c *sourceColumn) jsonType() string {
	switch {
	case c.kind == KindObject:
		return c.String()
	case c.list:
		return "VARCHAR[]"
	}
	return "VARCHAR"
}

// value returns the SQL for a column of this file, in the type that it has in the source.
func (f *FileLayout) value(s *settings, own FileColumn, column *sourceColumn) string {
	value, isList := QuoteName(own.Name), column.list && f.Format == formatJSON
	switch {
	case own.Folder:
		pattern := QuoteText(".*/" + regexp.QuoteMeta(own.Name) + "=([^/]*)/")
		value = fmt.Sprintf("nullif(nullif(url_decode(regexp_extract(%s, %s, 1)), ''), '%s')", QuoteName(pathColumn), pattern, nullPartition)
	case own.Stored == column.String():
		return value
	case own.Stored != "" && !column.declared:
		return value + "::" + column.String()
	case own.Stored == "BLOB":
		value = "decode(" + value + ")"
	case isNested(own.Stored) && column.list:
		value, isList = value+"::VARCHAR[]", true
	case isNested(own.Stored):
		value = "to_json(" + value + ")::VARCHAR"
	case own.Stored != "":
		value += "::VARCHAR"
	case f.Format == formatJSON && column.kind == KindObject:
		return value
	case f.Format == formatJSON && s.NullText != "" && !isList:
		value = "nullif(" + value + ", " + QuoteText(s.NullText) + ")"
	case f.Format != formatJSON && !f.Untidy:
		if f.NullMark && f.Format == formatCSV {
			value = "nullif(" + value + ", " + QuoteText(nullMark) + ")"
		}
		if column.padded && f.Format == formatCSV {
			value = fmt.Sprintf("CASE WHEN %s = '' THEN '' ELSE nullif(trim(%[1]s, ' '), '') END", value)
		}
		if s.NullText != "" {
			value = "nullif(" + value + ", " + QuoteText(s.NullText) + ")"
		}
	}
	style := s.style
	style.DecimalMark = f.DecimalMark
	if f.Format == formatHive {
		style.ListSeparator = cmp.Or(style.ListSeparator, hiveListSeparator)
	}
	if !column.list {
		return column.convert(value, own.Shape, &style)
	}
	if !isList {
		value = fmt.Sprintf("list_filter(list_transform(string_split(%s, %s), lambda item: trim(item, ' ')), lambda item: item <> '')",
			value, QuoteText(style.Separator()))
	}
	return "list_transform(" + value + ", lambda item: " + column.convert("item", own.Shape, &style) + ")"
}
