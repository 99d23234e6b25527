package main

import (
	"bytes"
	"errors"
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

// write makes a project in dir with about size bytes of JSON Lines under rows/ and again as a Hive partition, and returns the first row's id.
func (s shape) write(dir string, size int) (firstID string, err error) {
	rows, partition := filepath.Join(dir, "rows"), filepath.Join(dir, "hive", "warehouse", "dt=2024-05-01")
	if err := errors.Join(os.MkdirAll(rows, 0o755), os.MkdirAll(partition, 0o755), os.WriteFile(filepath.Join(partition, "_SUCCESS"), nil, 0o644)); err != nil {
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
			name := fmt.Sprintf("%08d.jsonl", row)
			if err := errors.Join(os.WriteFile(filepath.Join(rows, name), file.Bytes(), 0o644), os.Link(filepath.Join(rows, name), filepath.Join(partition, name))); err != nil {
				return "", err
			}
			written += file.Len()
			file.Reset()
		}
	}
	return firstID, s.writeProjects(dir)
}

// writeProjects describes a table with an index of all its fields, the same with cached tokens, and the table with a Hive source.
func (s shape) writeProjects(dir string) error {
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
	table := "tables:\n  row:\n    proto: row.proto\n    message: Row\n    id: id\n"
	if s.familyEach {
		table += "    families:\n      text: [text]\n" + families.String()
	}
	index := "indexes:\n  rows:\n    table: row\n    fields:\n      text: {type: text}\n" + fields.String()
	for folder, project := range map[string]string{
		".":        table + index,
		"restored": table,
		"cached":   table + strings.Replace(index, "type: text", "type: text, analyzer: chinese", 1) + "    cache_tokens: true\n",
		"hive":     table + "    sources:\n      warehouse:\n        hive: {path: warehouse}\n",
	} {
		err := errors.Join(os.MkdirAll(filepath.Join(dir, folder), 0o755),
			os.WriteFile(filepath.Join(dir, folder, "row.proto"), []byte(message), 0o644),
			os.WriteFile(filepath.Join(dir, folder, "winnow.yaml"), []byte(project), 0o644))
		if err != nil {
			return err
		}
	}
	return nil
}
