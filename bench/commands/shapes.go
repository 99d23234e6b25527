package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// shape is a kind of table. Each has an id, a text and a number of integer fields.
type shape struct {
	name      string
	textBytes int
	numbers   int
	// familyEach gives every field a family of its own.
	familyEach bool
	// id returns the id of a row, as JSON. Left out, ids are scattered integers.
	id     func(random *rand.Rand, row int) string
	textID bool
	// fileBytes, unless 0, divides the input into files of this size.
	fileBytes int
}

// The first shape is the baseline of the others.
var shapes = []shape{
	{name: "ordinary", textBytes: 300, numbers: 4},
	{name: "wide", textBytes: 300, numbers: 998},
	{name: "long", textBytes: 1 << 20, numbers: 4},
	{name: "families", textBytes: 300, numbers: 199, familyEach: true},
	{name: "skewed", textBytes: 300, numbers: 4, id: skewedID},
	{name: "text-ids", textBytes: 300, numbers: 4, textID: true, id: func(random *rand.Rand, _ int) string {
		return fmt.Sprintf(`"https://example.org/catalog/items/%x"`, random.Uint64())
	}},
	{name: "files", textBytes: 300, numbers: 4, fileBytes: 4 << 10},
}

// skewedID gives half of the rows one id, and the rest ids in dense runs that lie far apart.
func skewedID(random *rand.Rand, row int) string {
	if row%2 == 0 {
		return "7"
	}
	return strconv.Itoa(1<<(20+random.IntN(42)) + row)
}

// write makes a project in dir with about size bytes of JSON Lines under rows/, and returns the first row's id.
func (s shape) write(dir string, size int) (firstID string, err error) {
	if err := os.MkdirAll(filepath.Join(dir, "rows"), 0o755); err != nil {
		return "", err
	}
	random := rand.New(rand.NewPCG(1, 1))
	words := rand.NewZipf(random, 1.1, 3, 100_000)
	var file bytes.Buffer
	for row, written := 0, 0; written < size; row++ {
		id := strconv.FormatInt(random.Int64N(1<<40), 10)
		if s.id != nil {
			id = s.id(random, row)
		}
		if row == 0 {
			firstID = id
		}
		fmt.Fprintf(&file, `{"id":%s,"text":"`, id)
		for end := file.Len() + s.textBytes; file.Len() < end; {
			file.WriteString("w" + strconv.FormatUint(words.Uint64(), 36) + " ")
		}
		file.WriteByte('"')
		for i := range s.numbers {
			fmt.Fprintf(&file, `,"n%d":%d`, i, random.IntN(100_000))
		}
		file.WriteString("}\n")
		if written+file.Len() >= size || s.fileBytes > 0 && file.Len() >= s.fileBytes {
			if err := os.WriteFile(filepath.Join(dir, "rows", fmt.Sprintf("%08d.jsonl", row)), file.Bytes(), 0o644); err != nil {
				return "", err
			}
			written += file.Len()
			file.Reset()
		}
	}
	return firstID, s.writeProject(dir)
}

// writeProject describes a table, and an index of all its fields.
func (s shape) writeProject(dir string) error {
	idType := "int64"
	if s.textID {
		idType = "string"
	}
	var proto, families, fields strings.Builder
	for i := range s.numbers {
		fmt.Fprintf(&proto, "  int64 n%d = %d;\n", i, i+3)
		fmt.Fprintf(&families, "      n%d: [n%[1]d]\n", i)
		fmt.Fprintf(&fields, "      n%d: {type: int}\n", i)
	}
	message := fmt.Sprintf("syntax = \"proto3\";\nmessage Row {\n  %s id = 1;\n  string text = 2;\n%s}\n", idType, &proto)
	project := "tables:\n  row:\n    proto: row.proto\n    message: Row\n    id: id\n"
	if s.familyEach {
		project += "    families:\n      text: [text]\n" + families.String()
	}
	project += "indexes:\n  rows:\n    table: row\n    fields:\n      text: {type: text}\n" + fields.String()
	if err := os.WriteFile(filepath.Join(dir, "row.proto"), []byte(message), 0o644); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "winnow.yaml"), []byte(project), 0o644)
}
