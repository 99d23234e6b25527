package catalog_test

import (
	"fmt"

	"github.com/winnow-project/winnow/schema/catalog"
)

// A version that is published late does not replace a newer one.
func ExampleCatalog_Add() {
	var versions catalog.Catalog
	versions.Add(catalog.Version{ID: "tuesday", Order: "2024-05-07"})
	versions.Add(catalog.Version{ID: "monday", Order: "2024-05-06"})
	fmt.Println(versions.Current, len(versions.Versions))
	// Output: tuesday 2
}
