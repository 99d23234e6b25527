package source

import (
	"fmt"
	"strings"

	"github.com/winnow-project/winnow/internal/filereader"
)

// typeNotes says why columns are text, and whether that is because no file has any value.
func typeNotes(name string, layout *filereader.Layout) (notes []string, untyped bool) {
	typed, hasRows := map[string]bool{}, false
	for _, file := range layout.Files {
		for _, column := range file.Columns {
			if column.Stored != "" || column.Shape != nil && column.Kinds != 0 {
				typed[strings.ToLower(column.Name)] = true
				hasRows = hasRows || !column.Folder
			}
		}
	}
	for declared := range layout.Source.Columns {
		typed[strings.ToLower(declared)] = true
	}
	for _, column := range layout.Columns {
		switch {
		case column.Note != "":
			notes = append(notes, fmt.Sprintf("%s.%s: %s", name, column.Name, column.Note))
		case column.Type == "VARCHAR" && !typed[strings.ToLower(column.Name)]:
			untyped = !hasRows
			notes = append(notes, fmt.Sprintf("%s.%s is text because no row has a value in it; declare its type under `columns`", name, column.Name))
		}
	}
	return notes, untyped
}
