#include <rocksdb/db.h>
#include <rocksdb/sst_file_reader.h>
#include <rocksdb/sst_file_writer.h>
#include <rocksdb/table.h>

#include <cstdio>
#include <cstdlib>
#include <memory>
#include <vector>

namespace {

// Winnow's own keys, such as the change log's, come after the rows.
const rocksdb::Slice kEndOfRows("\xff");

void check(const rocksdb::Status& status) {
  if (status.ok()) return;
  fprintf(stderr, "%s\n", status.ToString().c_str());
  exit(1);
}

// These are the options of an export.
rocksdb::Options options() {
  rocksdb::BlockBasedTableOptions table;
  table.no_block_cache = true;
  table.block_size = 64 << 10;
  rocksdb::Options options;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  options.compression = rocksdb::kNoCompression;
  options.advise_random_on_open = false;
  return options;
}

char* hex(char* to, const rocksdb::Slice& bytes, char end) {
  for (unsigned char byte : bytes.ToStringView()) {
    *to++ = "0123456789abcdef"[byte >> 4];
    *to++ = "0123456789abcdef"[byte & 15];
  }
  *to = end;
  return to + 1;
}

void print(rocksdb::Iterator* pairs) {
  constexpr size_t kFlushBytes = 64 << 10;
  std::vector<char> buffer;
  size_t used = 0;
  for (pairs->SeekToFirst(); pairs->Valid(); pairs->Next()) {
    rocksdb::Slice key = pairs->key(), value = pairs->value();
    if (size_t need = used + 2 * (key.size() + value.size() + 1); need > buffer.size()) buffer.resize(2 * need);
    used = hex(hex(buffer.data() + used, key, ' '), value, '\n') - buffer.data();
    if (used >= kFlushBytes) {
      fwrite(buffer.data(), 1, used, stdout);
      used = 0;
    }
  }
  fwrite(buffer.data(), 1, used, stdout);
  fflush(stdout);
  check(pairs->status());
}

}  // namespace

// Prints the table's pairs or, given the path of a file, writes them there.
extern "C" void bare_table(const char* path, const char* sst) {
  std::unique_ptr<rocksdb::DB> db;
  check(rocksdb::DB::OpenForReadOnly(options(), path, &db));
  rocksdb::ReadOptions rows;
  rows.iterate_upper_bound = &kEndOfRows;
  std::unique_ptr<rocksdb::Iterator> pairs(db->NewIterator(rows));
  if (!sst) return print(pairs.get());
  rocksdb::SstFileWriter writer(rocksdb::EnvOptions(), options(), nullptr, /*invalidate_page_cache=*/false);
  check(writer.Open(sst));
  for (pairs->SeekToFirst(); pairs->Valid(); pairs->Next()) check(writer.Put(pairs->key(), pairs->value()));
  check(pairs->status());
  check(writer.Finish());
}

extern "C" void bare_file(const char* sst) {
  rocksdb::SstFileReader reader(options());
  check(reader.Open(sst));
  print(reader.NewTableIterator().get());
}
