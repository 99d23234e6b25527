#include <cstddef>

// DuckDB's library has Google's Snappy under this name, and no header for it.
namespace duckdb_snappy {
bool RawUncompress(const char *compressed, size_t length, char *into);
}

extern "C" int winnowUnsnappy(const char *compressed, size_t length, char *into) {
	return duckdb_snappy::RawUncompress(compressed, length, into);
}
