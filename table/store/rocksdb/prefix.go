package rocksdb

/*
#include "rocksdb/c.h"

// A cell's prefix is ROW ':'. A row's key may contain colons, but a family's name does not.
static size_t prefix_length(const char* key, size_t length) {
	while (length > 0 && key[length - 1] != ':') length--;
	return length;
}

static char* transform(void* state, const char* key, size_t length, size_t* prefix) {
	*prefix = prefix_length(key, length);
	return (char*)key;
}

static unsigned char is_cell(void* state, const char* key, size_t length) {
	return prefix_length(key, length) > 0 && key[0] != '\xff';
}

static const char* name(void* state) { return "winnow.Row"; }

static void destroy(void* state) {}

static rocksdb_slicetransform_t* new_row_prefix(void) {
	return rocksdb_slicetransform_create(NULL, destroy, transform, is_cell, name);
}
*/
import "C"

import (
	"sync"
	"unsafe"

	"github.com/linxGnu/grocksdb"
)

// Bloom filters of rows let a look-up pass over the memtables and files that lack its row. The last level, which
// has most rows, goes without (optimize_filters_for_hits), so the filters take little memory. Only an iterator that asks
// for it (prefix_seek_opt_in_only) uses them. A release that does not know the prefix reads the same files without them.
// Flushed files cost look-ups so little that twice as many as usual may wait for a compaction, which halves what scattered writes rewrite.
const filterOptions = "prefix_seek_opt_in_only=true;optimize_filters_for_hits=true;memtable_prefix_bloom_size_ratio=0.02;" +
	"level0_file_num_compaction_trigger=8;" +
	"block_based_table_factory.filter_policy=bloomfilter:10;block_based_table_factory.whole_key_filtering=false"

// rowPrefix is never destroyed, since grocksdb would free its prefix extractor twice.
var rowPrefix = sync.OnceValue(func() *grocksdb.Options {
	options := grocksdb.NewDefaultOptions()
	options.SetPrefixExtractor(grocksdb.NewNativeSliceTransform(unsafe.Pointer(C.new_row_prefix())))
	return options
})
