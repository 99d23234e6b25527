// A C interface to the parts of RocksDB that its own C API lacks: reading an
// SST file in place, writing one that stays in the page cache, and moving many
// pairs in one call. A pair is two native uint32 sizes, the key and the value.
//
// A function that fails stores a message in *error, which the caller frees.
#ifndef WINNOW_SHIM_H
#define WINNOW_SHIM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct winnow_source winnow_source;
typedef struct winnow_cursor winnow_cursor;
typedef struct winnow_writer winnow_writer;

// Bytes in memory that the caller frees.
typedef struct {
  char* data;
  size_t size;
} winnow_bytes;

typedef struct {
  uint64_t entries, deletions, range_deletions, merge_operands;
  int external;  // Written by SstFileWriter, so all entries are of one age.
  int stamped;   // Its global sequence number is not zero.
  winnow_bytes column_family, comparator;
} winnow_properties;

winnow_source* winnow_open_file(const char* path, char** error);
winnow_source* winnow_open_database(const char* dir, const char* column_family, char** error);
void winnow_close_source(winnow_source* source);

// For a file only. The bounds count point deletions as keys.
void winnow_file_properties(winnow_source* source, winnow_properties* out);
void winnow_file_bounds(winnow_source* source, winnow_bytes* first, winnow_bytes* last, char** error);
int winnow_file_uses_blobs(winnow_source* source, char** error);

// Lists a database's column families and the SST files of them all, each name followed by a zero byte.
void winnow_describe(const char* dir, winnow_bytes* column_families, winnow_bytes* files, char** error);

// Scans the keys from lower up to but not including upper. An empty upper is no
// limit. A key_size other than zero selects the keys of that size. With
// versions, a file yields all that it holds, and a deletion has an empty value.
winnow_cursor* winnow_open_cursor(winnow_source* source, const char* lower, size_t lower_size,
                                  const char* upper, size_t upper_size, size_t key_size, bool versions);
void winnow_close_cursor(winnow_cursor* cursor);

// Copies as many pairs as fit and returns the bytes used. If the next pair is
// larger than the buffer, its size is stored in *needed. An error is reported
// after the pairs before it.
size_t winnow_fill(winnow_cursor* cursor, char* buffer, size_t capacity, size_t* needed, char** error);

// Writes an SST file, from pairs that come in order. An empty value is a deletion.
// The blocks are compressed with LZ4 at this acceleration, unless that is zero.
winnow_writer* winnow_open_writer(const char* path, size_t block_size, int acceleration, char** error);
void winnow_write(winnow_writer* writer, const char* pairs, size_t size, char** error);
void winnow_finish(winnow_writer* writer, char** error);
void winnow_close_writer(winnow_writer* writer);

#ifdef __cplusplus
}
#endif
#endif
