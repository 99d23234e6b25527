package hive

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/internal/filereader"
	"github.com/winnow-project/winnow/table/source"
)

// marker is the file that a writer adds to a partition last.
const marker = "_SUCCESS"

// timeKeys are the inner folders that make a partition of their own. Others, such as country, only divide one.
var timeKeys = []string{"month", "mm", "day", "dd", "hour", "hh", "hr", "minute", "min"}

// partition is a finished folder, such as dt=2024-05-01 or dt=2024-05-01/hour=06.
type partition struct {
	Name string `json:"partition"`
	// Digest changes if its files do.
	Digest string `json:"digest"`

	files []blob.File
}

// finished returns the finished partitions among the files of a table's folder, oldest first.
func finished(files []blob.File) ([]partition, error) {
	marked, divided := map[string]*partition{}, ""
	for _, file := range files {
		folder := path.Dir(file.Name)
		if path.Base(file.Name) != marker || !isDated(folder) {
			continue
		}
		if isPartition(folder) {
			marked[folder] = &partition{Name: folder}
		} else {
			divided = folder
		}
	}
	if len(marked) == 0 && divided != "" {
		return nil, source.Stopf("%s has a %s file, but is only a part of its partition; write one in the partition's own folder when all parts are there", divided, marker)
	}
	for name := range marked { // A marker for a day whose hours have their own adds nothing.
		for outer := path.Dir(name); outer != "."; outer = path.Dir(outer) {
			delete(marked, outer)
		}
	}
	for _, file := range files {
		if slices.ContainsFunc(strings.Split(file.Name, "/"), filereader.IsBookkeeping) {
			continue
		}
		for folder := path.Dir(file.Name); folder != "."; folder = path.Dir(folder) {
			if p := marked[folder]; p != nil {
				p.files = append(p.files, file)
				break
			}
		}
	}
	var partitions []partition
	for _, p := range marked {
		p.Digest = digest(p.files)
		partitions = append(partitions, *p)
	}
	slices.SortFunc(partitions, func(a, b partition) int { return compareNames(a.Name, b.Name) })
	return partitions, nil
}

// isDated reports whether a path starts with a key=value folder whose value starts with a digit, unlike dt=latest.
func isDated(folder string) bool {
	parts := strings.Split(folder, "/")
	_, value, _ := strings.Cut(parts[0], "=")
	return value != "" && value[0] >= '0' && value[0] <= '9' && !slices.ContainsFunc(parts, filereader.IsBookkeeping)
}

func isPartition(folder string) bool {
	return !slices.ContainsFunc(strings.Split(folder, "/")[1:], func(inner string) bool {
		key, _, _ := strings.Cut(inner, "=")
		return !slices.Contains(timeKeys, strings.ToLower(key))
	})
}

// compareNames orders partitions by the numbers in their names, so that month=9 comes before month=10.
func compareNames(a, b string) int {
	numbers := func(name string) []string {
		return strings.FieldsFunc(strings.ReplaceAll(name, "%3A", ":"), func(r rune) bool { return r < '0' || r > '9' })
	}
	return cmp.Or(slices.CompareFunc(numbers(a), numbers(b), func(x, y string) int {
		x, y = strings.TrimLeft(x, "0"), strings.TrimLeft(y, "0")
		return cmp.Or(cmp.Compare(len(x), len(y)), strings.Compare(x, y))
	}), strings.Compare(a, b))
}

func digest(files []blob.File) string {
	hash := sha256.New()
	for _, file := range files {
		_, _ = fmt.Fprintf(hash, "%q %d %d\n", file.Name, file.Size, file.Modified.UnixMicro())
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:12])
}
