package pages

import (
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/klauspost/compress/snappy"

	"github.com/winnow-project/winnow/internal/duckdb"
)

// quickSnappy is the number under which the library knows snappyCodec.
const quickSnappy compress.Compression = -1 << 20

func init() {
	usual, _ := compress.GetCodec(compress.Codecs.Snappy) // The library always has it.
	compress.RegisterCodec(quickSnappy, snappyCodec{usual})
}

func codecOf(stored compress.Compression) compress.Compression {
	if stored == compress.Codecs.Snappy {
		return quickSnappy
	}
	return stored
}

// snappyCodec picks the better of two decoders. Google's takes half the time for a page that
// has shrunk little, as one of ids does, and twice the time for one that repeats itself.
type snappyCodec struct{ compress.Codec }

func (snappyCodec) DecodeWithError(into, page []byte) ([]byte, error) {
	if 2*len(page) > len(into) && duckdb.Unsnappy(into, page) {
		return into, nil
	}
	return snappy.Decode(into, page)
}
