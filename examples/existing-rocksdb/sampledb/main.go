// Command sampledb writes the database of an imaginary shop to the folder that it is given.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/linxGnu/grocksdb"
)

const products = 1000

var (
	materials = []string{"oak", "walnut", "bamboo", "steel", "glass", "rattan", "pine"}
	items     = []struct{ name, category string }{
		{"desk", "office"}, {"shelf", "office"}, {"chair", "dining"}, {"table", "dining"}, {"lamp", "lighting"}, {"bench", "garden"},
	}
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: sampledb FOLDER")
	}
	if err := write(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func write(dir string) error {
	options := grocksdb.NewDefaultOptions()
	options.SetCreateIfMissing(true)
	options.SetCreateIfMissingColumnFamilies(true)
	options.SetErrorIfExists(true)
	db, handles, err := grocksdb.OpenDbColumnFamilies(options, dir, []string{"default", "catalog"}, []*grocksdb.Options{options, options})
	if err != nil {
		return err
	}
	defer db.Close()
	defer handles[0].Destroy()
	catalog := handles[1]
	defer catalog.Destroy()

	// The first batch ends up in an SST file, and the second stays in the write-ahead log.
	first, second := grocksdb.NewWriteBatch(), grocksdb.NewWriteBatch()
	first.Put([]byte("session:1"), []byte("not a product"))
	first.PutCF(catalog, []byte("settings:currency"), []byte("EUR"))
	for id := 1; id <= products; id++ {
		key := fmt.Append(nil, "product:", id)
		first.PutCF(catalog, key, product(id, 1+id%20))
		switch {
		case id >= 900 && id < products:
			second.DeleteCF(catalog, key)
		case id%10 == 0:
			second.PutCF(catalog, key, product(id, 0))
		}
	}
	writeOptions := grocksdb.NewDefaultWriteOptions()
	return errors.Join(db.Write(writeOptions, first), db.FlushCF(catalog, grocksdb.NewDefaultFlushOptions()), db.Write(writeOptions, second))
}

func product(id, stock int) []byte {
	material, item := materials[id%len(materials)], items[id%len(items)]
	value, _ := json.Marshal(map[string]any{ // Strings and numbers always encode.
		"name":        material + " " + item.name,
		"description": fmt.Sprintf("A %s made of %s, %d cm wide.", item.name, material, 40+id%120),
		"category":    item.category,
		"price":       float64(20+id*37%480) + 0.5,
		"stock":       stock,
	})
	return value
}
