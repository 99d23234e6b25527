package ids

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/winnow-project/winnow/profiling/xxid"
)

func TestDealersAtOnceAgreeWithTheirLists(t *testing.T) {
	const buckets, rows = 5, 60_000
	dealer := NewDealer(buckets, 1<<30)
	dealer.Refuse = func(id ID) bool { return len(id.Text) == 20 || id.Number == 7 }
	var texts [3][][]byte
	var places [3][]uint32
	var dealing sync.WaitGroup
	for i := range texts {
		random, numbers := rand.New(rand.NewPCG(1, uint64(i))), make([]int64, rows)
		for row := range rows {
			text := bytes.Repeat([]byte{"\x001a-"[random.IntN(4)]}, 1+random.IntN(1+random.IntN(80))+row%5000/4999*3*chunkBytes)
			text[random.IntN(len(text))] = byte('0' + random.IntN(12))
			if numbers[row] = random.Int64N(1<<random.IntN(30)) - 200; i == 0 {
				text = strconv.AppendInt(nil, numbers[row], 10)
			}
			texts[i] = append(texts[i], text)
		}
		places[i] = make([]uint32, rows)
		dealing.Go(func() {
			deal := func() error { return dealer.DealTexts(texts[i], places[i]) }
			if i == 0 {
				deal = func() error { return dealer.DealNumbers(numbers, places[i]) }
			}
			if err := deal(); err != nil {
				t.Error(err)
			}
		})
	}
	dealing.Wait()
	want := map[string]uint32{}
	for bucket := range buckets {
		number := uint32(FirstDealt)
		err := ReadList(slices.Concat(dealer.List(bucket)...), func(batch []ID) {
			for _, id := range batch {
				if _, twice := want[id.String()]; twice || id.Partition(buckets) != bucket || dealer.Refuse(id) {
					t.Fatalf("bucket %d lists %q", bucket, id)
				}
				want[id.String()] = number<<dealer.BucketBits() | uint32(bucket)
				number++
			}
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	for i := range texts {
		for row, text := range texts[i] {
			place := want[string(text)]
			if dealer.Refuse(xxid.Parse(text)) {
				place = RefusedDealt << dealer.BucketBits()
			}
			if places[i][row] != place || place == 0 {
				t.Fatalf("%q has the place %d, want %d", text, places[i][row], place)
			}
		}
	}
}

func TestADealerStopsAtItsMemory(t *testing.T) {
	numbers := make([]int64, 100_000)
	for i := range numbers {
		numbers[i] = int64(i)
	}
	for memory, want := range map[int]error{1 << 20: ErrFull, 16 << 20: nil} {
		if err := NewDealer(4, memory).DealNumbers(numbers, make([]uint32, len(numbers))); !errors.Is(err, want) {
			t.Errorf("with %d bytes: %v", memory, err)
		}
	}
}

func TestUvarintReadsEveryWidth(t *testing.T) {
	for shift := range 64 {
		for _, value := range []uint64{1 << shift, math.MaxUint64 >> shift} {
			encoded := binary.AppendUvarint(nil, value)
			if got, width := Uvarint(append(encoded, bytes.Repeat([]byte{0xFF}, 8)...)); got != value || width != len(encoded) {
				t.Errorf("%d is read as %d in %d bytes", value, got, width)
			}
		}
	}
}

func TestTheProcessorsProbeEqualsGos(t *testing.T) {
	random, dealer := rand.New(rand.NewPCG(3, 4)), NewDealer(3, 1<<30)
	texts, places := make([][]byte, dealtAtOnce), make([]uint32, dealtAtOnce)
	for round := range 20 {
		for row := range texts { // Numbers, short and long texts, and many that begin alike.
			texts[row] = strconv.AppendInt([]byte("customer"[:random.IntN(9)]), random.Int64N(5000), 10)
		}
		var quick, plain lookup
		index, rows := dealer.index.Load(), dealtAtOnce-100*round
		index.setTextKeys(quick.keys[:rows], texts, true)
		plain.keys = quick.keys
		want := make([]uint32, rows)
		missed, wantMissed := quick.missed[:quick.probe(index.lines, places[:rows])], plain.missed[:plain.probeInGo(index.lines, want)]
		if !slices.Equal(places[:rows], want) || !slices.Equal(missed, wantMissed) || quick.lows != plain.lows || round > 0 && len(missed) == rows {
			t.Fatalf("round %d: missed %d and %d of %d rows, or found others", round, len(missed), len(wantMissed), rows)
		}
		if err := dealer.DealTexts(texts, places); err != nil {
			t.Fatal(err)
		}
	}
}

func TestLongTextsWithOneHashStayApart(t *testing.T) {
	var pair [][]byte
	for number, byHash := int64(1e9), map[uint64][]byte{}; pair == nil; number++ {
		var key [1]dealtKey
		text := strconv.AppendInt([]byte("visitor-"), number, 10)
		if new(dealerIndex).setTextKeys(key[:], [][]byte{text}, true); byHash[key[0].low] != nil {
			pair = [][]byte{byHash[key[0].low], text}
		}
		byHash[key[0].low] = text
	}
	dealer := NewDealer(1, 1<<30)
	for _, order := range [][]int{{0}, {1, 0}, {0, 1}} {
		texts, places, want := [][]byte{}, make([]uint32, len(order)), []uint32{}
		for _, which := range order {
			texts, want = append(texts, pair[which]), append(want, uint32(FirstDealt+which))
		}
		if err := dealer.DealTexts(texts, places); err != nil || !slices.Equal(places, want) {
			t.Errorf("%q have the places %v, want %v: %v", texts, places, want, err)
		}
	}
}
