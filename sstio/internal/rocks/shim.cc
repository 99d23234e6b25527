#include "shim.h"

#include <rocksdb/db.h>
#include <rocksdb/sst_file_reader.h>
#include <rocksdb/table.h>

#include <cstdlib>
#include <cstring>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

using rocksdb::Slice;

// Either a file, or one column family of a read-only database.
struct winnow_source {
  std::unique_ptr<rocksdb::SstFileReader> file;
  std::unique_ptr<rocksdb::DB> db;
  std::vector<rocksdb::ColumnFamilyHandle*> handles;  // The last is the one to read.

  ~winnow_source() {
    for (auto* handle : handles) db->DestroyColumnFamilyHandle(handle).PermitUncheckedError();
  }
};

struct winnow_cursor {
  winnow_source* source;
  std::string lower, upper;
  size_t key_size;
  Slice upper_bound;
  std::unique_ptr<rocksdb::Iterator> iterator;  // Made by the first fill, which can report errors.
};

namespace {

// An internal key is the user's key, a type byte and a 7-byte sequence number.
constexpr size_t kTrailerSize = 8;
constexpr char kTypeBlobIndex = 0x11;

constexpr int kStepsBeforeSeek = 16;  // A seek costs about this many steps.

// Keeps RocksDB from writing a LOG file into its input.
class SilentLogger : public rocksdb::Logger {
 public:
  using Logger::Logv;
  void Logv(const char*, va_list) override {}
};

void check(const rocksdb::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

// No exception may unwind into Go, including bad_alloc from a damaged size.
template <typename Body>
auto guarded(char** error, Body body) -> decltype(body()) {
  try {
    return body();
  } catch (const std::exception& e) {
    *error = strdup(e.what());
    return decltype(body())();
  }
}

winnow_bytes copy(const Slice& bytes) {
  auto* data = static_cast<char*>(malloc(bytes.size() + 1));
  memcpy(data, bytes.data(), bytes.size());
  return {data, bytes.size()};
}

rocksdb::Options scan_options() {
  rocksdb::BlockBasedTableOptions table;
  table.no_block_cache = true;
  rocksdb::Options options;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  options.info_log = std::make_shared<SilentLogger>();
  options.advise_random_on_open = false;
  options.max_open_files = 128;
  // The default drops whatever follows damage in the write-ahead log.
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kAbsoluteConsistency;
  return options;
}

std::unique_ptr<winnow_source> open_database(const char* dir, const std::vector<std::string>& column_families) {
  rocksdb::Options options = scan_options();
  std::vector<rocksdb::ColumnFamilyDescriptor> descriptors;
  for (const auto& name : column_families) descriptors.emplace_back(name, options);
  auto source = std::make_unique<winnow_source>();
  check(rocksdb::DB::OpenForReadOnly(options, dir, descriptors, &source->handles, &source->db));
  return source;
}

void start(winnow_cursor* cursor) {
  rocksdb::ReadOptions options;
  options.fill_cache = false;
  options.total_order_seek = true;
  cursor->upper_bound = cursor->upper;
  if (!cursor->upper.empty()) options.iterate_upper_bound = &cursor->upper_bound;
  winnow_source* source = cursor->source;
  cursor->iterator.reset(source->file ? source->file->NewIterator(options)
                                      : source->db->NewIterator(options, source->handles.back()));
  cursor->iterator->Seek(cursor->lower);
}

// Moves to the next key of the given size, seeking past long runs of longer keys.
void skip_other_sizes(rocksdb::Iterator* it, size_t size) {
  for (int steps = 1; it->Valid() && it->key().size() != size; steps++) {
    Slice key = it->key();
    if (steps >= kStepsBeforeSeek && key.size() > size && key[size - 1] != '\xff') {
      std::string next(key.data(), size);
      next.back()++;
      it->Seek(next);
    } else {
      it->Next();
    }
  }
}

bool has_named_columns(rocksdb::Iterator* it) {
  const auto& columns = it->columns();
  return !columns.empty() && !columns.back().name().empty();
}

size_t user_key_size(const Slice& internal_key) {
  if (internal_key.size() < kTrailerSize) check(rocksdb::Status::Corruption("a key is too short"));
  return internal_key.size() - kTrailerSize;
}

winnow_bytes user_key(rocksdb::Iterator* raw) {
  check(raw->status());
  if (!raw->Valid()) return {};
  return copy(Slice(raw->key().data(), user_key_size(raw->key())));
}

}  // namespace

winnow_source* winnow_open_file(const char* path, char** error) {
  return guarded(error, [&] {
    auto source = std::make_unique<winnow_source>();
    source->file = std::make_unique<rocksdb::SstFileReader>(scan_options());
    check(source->file->Open(path));
    return source.release();
  });
}

winnow_source* winnow_open_database(const char* dir, const char* column_family, char** error) {
  return guarded(error, [&] {
    std::vector<std::string> names{rocksdb::kDefaultColumnFamilyName};
    if (column_family != names[0]) names.emplace_back(column_family);
    return open_database(dir, names).release();
  });
}

void winnow_close_source(winnow_source* source) { delete source; }

void winnow_file_properties(winnow_source* source, winnow_properties* out) {
  auto table = source->file->GetTableProperties();
  out->entries = table->num_entries;
  out->deletions = table->num_deletions;
  out->range_deletions = table->num_range_deletions;
  out->merge_operands = table->num_merge_operands;
  const auto& extra = table->user_collected_properties;
  out->external = extra.count("rocksdb.external_sst_file.version") > 0;
  auto stamp = extra.find("rocksdb.external_sst_file.global_seqno");
  out->stamped = stamp != extra.end() && stamp->second.find_first_not_of('\0') != std::string::npos;
  out->column_family = copy(table->column_family_name);
  out->comparator = copy(table->comparator_name);
}

void winnow_file_bounds(winnow_source* source, winnow_bytes* first, winnow_bytes* last, char** error) {
  guarded(error, [&] {
    auto raw = source->file->NewTableIterator();
    raw->SeekToFirst();
    *first = user_key(raw.get());
    raw->SeekToLast();
    *last = user_key(raw.get());
  });
}

int winnow_file_uses_blobs(winnow_source* source, char** error) {
  return guarded(error, [&] {
    auto raw = source->file->NewTableIterator();
    for (raw->SeekToFirst(); raw->Valid(); raw->Next()) {
      if (raw->key()[user_key_size(raw->key())] == kTypeBlobIndex) return 1;
    }
    check(raw->status());
    return 0;
  });
}

void winnow_describe(const char* dir, winnow_bytes* column_families, winnow_bytes* files, char** error) {
  guarded(error, [&] {
    std::vector<std::string> names;
    check(rocksdb::DB::ListColumnFamilies(scan_options(), dir, &names));
    std::vector<rocksdb::LiveFileMetaData> live;
    open_database(dir, names)->db->GetLiveFilesMetaData(&live);
    std::string joined;
    for (const auto& name : names) joined += name + '\0';
    *column_families = copy(joined);
    joined.clear();
    for (const auto& file : live) joined += file.relative_filename + '\0';
    *files = copy(joined);
  });
}

winnow_cursor* winnow_open_cursor(winnow_source* source, const char* lower, size_t lower_size,
                                  const char* upper, size_t upper_size, size_t key_size) {
  return new winnow_cursor{source, {lower, lower + lower_size}, {upper, upper + upper_size}, key_size, {}, {}};
}

void winnow_close_cursor(winnow_cursor* cursor) { delete cursor; }

size_t winnow_fill(winnow_cursor* cursor, char* buffer, size_t capacity, size_t* needed, char** error) {
  return guarded(error, [&] {
    if (!cursor->iterator) start(cursor);
    rocksdb::Iterator* it = cursor->iterator.get();
    size_t used = 0;
    for (;; it->Next()) {
      if (cursor->key_size != 0) skip_other_sizes(it, cursor->key_size);
      if (!it->Valid()) {
        // An iterator that meets corruption just ends.
        if (used == 0) check(it->status());
        return used;
      }
      if (has_named_columns(it)) {
        if (used == 0) check(rocksdb::Status::NotSupported("wide columns"));
        return used;
      }
      Slice key = it->key(), value = it->value();
      uint32_t sizes[] = {static_cast<uint32_t>(key.size()), static_cast<uint32_t>(value.size())};
      size_t size = sizeof sizes + key.size() + value.size();
      if (size > capacity - used) {
        if (used == 0) *needed = size;
        return used;
      }
      memcpy(buffer + used, sizes, sizeof sizes);
      memcpy(buffer + used + sizeof sizes, key.data(), key.size());
      memcpy(buffer + used + sizeof sizes + key.size(), value.data(), value.size());
      used += size;
    }
  });
}
