#include "shim.h"

#include <rocksdb/db.h>
#include <rocksdb/sst_file_reader.h>
#include <rocksdb/sst_file_writer.h>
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

namespace {

// An internal key is the user's key, a type byte and a 7-byte sequence number.
constexpr size_t kTrailerSize = 8;
constexpr char kTypeDeletion = 0x00, kTypeValue = 0x01, kTypeBlobIndex = 0x11;
constexpr char kNewestValueTrailer[] = "\x01\xff\xff\xff\xff\xff\xff\xff";

constexpr int kStepsBeforeSeek = 16;  // A seek costs about this many steps.

// For writing. Format 6, which RocksDB has read since 8.6, is the oldest whose footer has a checksum.
constexpr uint32_t kFormatVersion = 6;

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

rocksdb::Options default_options(size_t block_size = 4096) {
  rocksdb::BlockBasedTableOptions table;
  table.no_block_cache = true;
  table.block_size = block_size;
  table.format_version = kFormatVersion;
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
  rocksdb::Options options = default_options();
  std::vector<rocksdb::ColumnFamilyDescriptor> descriptors;
  for (const auto& name : column_families) descriptors.emplace_back(name, options);
  auto source = std::make_unique<winnow_source>();
  check(rocksdb::DB::OpenForReadOnly(options, dir, descriptors, &source->handles, &source->db));
  return source;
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

bool is_external(const rocksdb::TableProperties& table) {
  return table.user_collected_properties.count("rocksdb.external_sst_file.version") > 0;
}

}  // namespace

struct winnow_cursor {
  winnow_cursor(winnow_source* source, std::string lower, std::string upper, size_t key_size, bool versions)
      : source_(source), lower_(std::move(lower)), upper_(std::move(upper)), upper_bound_(upper_), key_size_(key_size), versions_(versions) {}

  // Returns the current pair, or false at the end of the span or on an error.
  bool peek(Slice* key, Slice* value) {
    if (!iterator_) start();
    for (int steps = 1; iterator_->Valid(); steps++) {
      *key = iterator_->key();
      if (raw_) {
        key->remove_suffix(key->size() - user_key_size(*key));
        if (!upper_.empty() && key->compare(upper_bound_) >= 0) return false;
      }
      if (key_size_ == 0 || key->size() == key_size_) {
        *value = iterator_->value();
        wide_ = raw_ ? !is_plain(key->data()[key->size()]) : has_named_columns();
        return !wide_;
      }
      skip(*key, steps);
    }
    return false;
  }

  void next() { iterator_->Next(); }

  rocksdb::Status status() const { return wide_ ? rocksdb::Status::NotSupported("wide columns") : iterator_->status(); }

 private:
  void start() {
    rocksdb::ReadOptions options;
    options.fill_cache = false;
    options.total_order_seek = true;
    if (!upper_.empty()) options.iterate_upper_bound = &upper_bound_;
    if (source_->db) {
      iterator_.reset(source_->db->NewIterator(options, source_->handles.back()));
    } else {
      // With one version of each key and nothing to hide, a third of the work can go.
      auto table = source_->file->GetTableProperties();
      raw_ = versions_ || (is_external(*table) && table->num_deletions == 0 && table->num_merge_operands == 0);
      iterator_.reset(raw_ ? source_->file->NewTableIterator().release() : source_->file->NewIterator(options));
    }
    seek(lower_);
  }

  void seek(const std::string& key) { iterator_->Seek(raw_ ? key + kNewestValueTrailer : key); }

  // Passes a key of the wrong size, and with it a long run of keys that extend one prefix.
  void skip(const Slice& key, int steps) {
    if (steps < kStepsBeforeSeek || key.size() < key_size_ || key[key_size_ - 1] == '\xff') return next();
    std::string after(key.data(), key_size_);
    after.back()++;
    seek(after);
  }

  static bool is_plain(char type) { return type == kTypeValue || type == kTypeDeletion; }

  bool has_named_columns() const {
    const auto& columns = iterator_->columns();
    return !columns.empty() && !columns.back().name().empty();
  }

  winnow_source* source_;
  std::string lower_, upper_;
  Slice upper_bound_;
  size_t key_size_;
  bool versions_;
  std::unique_ptr<rocksdb::Iterator> iterator_;  // Made by the first peek, whose errors can be reported.
  bool raw_ = false;                             // The iterator yields internal keys and has no bound.
  bool wide_ = false;
};

winnow_source* winnow_open_file(const char* path, char** error) {
  return guarded(error, [&] {
    auto source = std::make_unique<winnow_source>();
    source->file = std::make_unique<rocksdb::SstFileReader>(default_options());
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
  out->external = is_external(*table);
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
    check(rocksdb::DB::ListColumnFamilies(default_options(), dir, &names));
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
                                  const char* upper, size_t upper_size, size_t key_size, bool versions) {
  return new winnow_cursor(source, {lower, lower + lower_size}, {upper, upper + upper_size}, key_size, versions);
}

void winnow_close_cursor(winnow_cursor* cursor) { delete cursor; }

size_t winnow_fill(winnow_cursor* cursor, char* buffer, size_t capacity, size_t* needed, char** error) {
  return guarded(error, [&] {
    size_t used = 0;
    Slice key, value;
    for (; cursor->peek(&key, &value); cursor->next()) {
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
    // An iterator that meets corruption just ends.
    if (used == 0) check(cursor->status());
    return used;
  });
}

struct winnow_writer : rocksdb::SstFileWriter {
  using SstFileWriter::SstFileWriter;
};

winnow_writer* winnow_open_writer(const char* path, size_t block_size, int acceleration, char** error) {
  return guarded(error, [&] {
    rocksdb::Options options = default_options(block_size);
    options.compression = acceleration ? rocksdb::kLZ4Compression : rocksdb::kNoCompression;
    options.compression_opts.level = -acceleration;
    options.db_host_id.clear();
    rocksdb::EnvOptions file;
    file.bytes_per_sync = 1 << 20;  // The final sync then has little to wait for.
    // By default the writer evicts the file, which a build is about to read.
    auto writer = std::make_unique<winnow_writer>(file, options, nullptr, /*invalidate_page_cache=*/false);
    check(writer->Open(path));
    return writer.release();
  });
}

void winnow_write(winnow_writer* writer, const char* pairs, size_t size, char** error) {
  guarded(error, [&] {
    for (const char* end = pairs + size; pairs < end;) {
      uint32_t sizes[2];
      memcpy(sizes, pairs, sizeof sizes);
      Slice key(pairs + sizeof sizes, sizes[0]), value(key.data() + key.size(), sizes[1]);
      check(value.empty() ? writer->Delete(key) : writer->Put(key, value));
      pairs = value.data() + value.size();
    }
  });
}

void winnow_finish(winnow_writer* writer, char** error) {
  guarded(error, [&] { check(writer->Finish()); });
}

void winnow_close_writer(winnow_writer* writer) { delete writer; }
