package pages

import (
	"encoding/binary"
	"math"
	"slices"
	"unsafe"

	"github.com/apache/arrow-go/v18/parquet"

	"github.com/winnow-project/winnow/internal/duckdb"
)

var littleEndian = binary.LittleEndian

// decodeNumbers reads Parquet's plain encoding.
func (c Column) decodeNumbers(numbers []int64, data []byte) error {
	if len(data) < len(numbers)*c.width {
		return errMalformed
	}
	switch c.stored {
	case parquet.Types.Int32:
		for i := range numbers {
			numbers[i] = int64(int32(littleEndian.Uint32(data[4*i : 4*i+4])))
		}
	case parquet.Types.Int64:
		return decodeWide(numbers, data, c.factor)
	case parquet.Types.Float:
		for i := range numbers {
			numbers[i] = duckdb.RankOfFloat(float64(math.Float32frombits(littleEndian.Uint32(data[4*i:]))))
		}
	case parquet.Types.Double:
		for i := range numbers {
			numbers[i] = duckdb.RankOfFloat(math.Float64frombits(littleEndian.Uint64(data[8*i:])))
		}
	case parquet.Types.Int96:
		return decodeJulian(numbers, data)
	default:
		return decodeBigEndian(numbers, data, c.width)
	}
	return nil
}

// decodeWide refuses a number that is Null, or too large for its factor.
func decodeWide(numbers []int64, data []byte, factor int64) error {
	most := math.MaxInt64 / factor
	for i := range numbers {
		number := int64(littleEndian.Uint64(data[8*i : 8*i+8]))
		if uint64(number+most) > 2*uint64(most) {
			return errUnknown
		}
		numbers[i] = number * factor
	}
	return nil
}

// viewWide is decodeWide for the factor 1, in the memory of data. Unless mayClash is set, no number may look like Null.
// The processors that Winnow runs on are little-endian, and need no alignment.
func viewWide(data []byte, count int, mayClash bool) (numbers []int64, rest []byte, err error) {
	if len(data) < 8*count {
		return nil, nil, errMalformed
	}
	if numbers = unsafe.Slice((*int64)(unsafe.Pointer(unsafe.SliceData(data))), count); mayClash && slices.Contains(numbers, Null) {
		return nil, nil, errUnknown
	}
	return numbers, data[8*count:], nil
}

// decodeJulian reads the times of Hive and Spark: the nanoseconds since midnight, and then the Julian day.
func decodeJulian(numbers []int64, data []byte) error {
	const dayOf1970, lastDay, microsInDay = 2_440_588, 5_373_484, 86_400_000_000
	for i := range numbers {
		micros, day := littleEndian.Uint64(data[12*i:])/1000, littleEndian.Uint32(data[12*i+8:])
		if micros >= microsInDay || day > lastDay {
			return errUnknown
		}
		numbers[i] = (int64(day)-dayOf1970)*microsInDay + int64(micros)
	}
	return nil
}

func decodeBigEndian(numbers []int64, data []byte, width int) error {
	for i := range numbers {
		number := int64(int8(data[i*width]))
		for _, digit := range data[i*width+1:][:width-1] {
			number = number<<8 | int64(digit)
		}
		numbers[i] = number
	}
	if slices.Contains(numbers, Null) {
		return errUnknown
	}
	return nil
}

// decodeTexts reads texts that each follow their length. They refer to data.
func decodeTexts(texts [][]byte, data []byte) (rest []byte, err error) {
	const lengthBytes = 4
	for i := 0; i < len(texts); {
		if len(data) < lengthBytes || uint64(len(data)-lengthBytes) < uint64(littleEndian.Uint32(data)) {
			return nil, errMalformed
		}
		// While texts are of one length, finding the next need not wait for memory.
		length := littleEndian.Uint32(data)
		for size := lengthBytes + int(length); i < len(texts) && len(data) >= size && littleEndian.Uint32(data) == length; i++ {
			texts[i], data = data[lengthBytes:size], data[size:]
		}
	}
	return data, nil
}

// groupCodes is how many codes are packed together. They take as many bytes as each has bits.
const groupCodes = 8

// decodeRuns fills codes, of some bits each, from runs that either repeat one code or pack groups of them.
// It may write a group's worth beyond their length.
func decodeRuns(codes []uint32, data []byte, bits int) error {
	if bits > 32 {
		return errMalformed
	}
	for len(codes) > 0 {
		head, size := binary.Uvarint(data)
		if size <= 0 || head > math.MaxUint32 {
			return errMalformed
		}
		count, isPacked := int(head>>1), head&1 == 1
		data = data[size:]
		if isPacked {
			size, count = min(count*bits, len(data)), min(count*groupCodes, len(codes))
			if size*8 < count*bits {
				return errMalformed
			}
			unpack(codes[:(count+groupCodes-1)/groupCodes*groupCodes], data, bits)
		} else {
			size, count = (bits+7)/8, min(count, len(codes))
			if size > len(data) {
				return errMalformed
			}
			code := uint32(wordAt(data[:size], 0))
			for i := range codes[:count] {
				codes[i] = code
			}
		}
		codes, data = codes[count:], data[size:]
	}
	return nil
}

func unpack(codes []uint32, data []byte, bits int) {
	mask, shift := uint32(1<<bits-1), uint(bits)&63
	if bits > 8 {
		for i := range codes {
			codes[i] = uint32(wordAt(data, i*bits>>3)>>(i*bits&7)) & mask
		}
		return
	}
	for at := 0; len(codes) >= groupCodes; at, codes = at+bits, codes[groupCodes:] {
		word := wordAt(data, at)
		codes[0], word = uint32(word)&mask, word>>shift
		codes[1], word = uint32(word)&mask, word>>shift
		codes[2], word = uint32(word)&mask, word>>shift
		codes[3], word = uint32(word)&mask, word>>shift
		codes[4], word = uint32(word)&mask, word>>shift
		codes[5], word = uint32(word)&mask, word>>shift
		codes[6], word = uint32(word)&mask, word>>shift
		codes[7] = uint32(word) & mask
	}
}

// wordAt reads zeros beyond the end of data.
func wordAt(data []byte, at int) (word uint64) {
	if at+8 <= len(data) {
		return littleEndian.Uint64(data[at:])
	}
	for i := len(data) - 1; i >= at; i-- {
		word = word<<8 | uint64(data[i])
	}
	return word
}
