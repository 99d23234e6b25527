package kafka

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestMessagesComeOutAsIfSortedWhicheverPartitionIsFetchedFirst(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for range 100 {
		var m merger
		var want, got []*kgo.Record
		partitions := make([][]*kgo.Record, 1+random.IntN(5))
		ends := make([]int64, len(partitions))
		for p := range partitions {
			m.addPartition(0)
			for clock := random.Int64N(50); random.IntN(12) > 0; clock += random.Int64N(5) {
				partitions[p] = append(partitions[p], &kgo.Record{Partition: int32(p), Offset: ends[p], Timestamp: time.UnixMilli(clock)})
				ends[p]++
			}
			want = append(want, partitions[p]...)
		}
		slices.SortStableFunc(want, func(a, b *kgo.Record) int { return cmp.Compare(orderOf(a), orderOf(b)) })
		m.expect(ends, time.Unix(1, 0))
		for left := len(want); left > 0; {
			if p := random.IntN(len(partitions)); len(partitions[p]) > 0 {
				m.push(partitions[p][0])
				partitions[p], left = partitions[p][1:], left-1
			}
			for message := m.pop(); message != nil; message = m.pop() {
				got = append(got, message)
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("%d messages came out for %d, or in another order", len(got), len(want))
		}
	}
}

func TestASilentPartitionHoldsUpTheOthersOnlyForAWhile(t *testing.T) {
	var m merger
	m.addPartition(0)
	m.addPartition(0)
	start, ends := time.Unix(1, 0), []int64{1, 1}
	m.expect(ends, start)
	m.push(&kgo.Record{Value: make([]byte, m.share())})
	if pause, _ := m.throttle(); m.pop() != nil || !slices.Equal(pause, []int32{0}) {
		t.Fatalf("the message was not held, with its partition paused: %v", pause)
	}
	m.expect(ends, start.Add(2*requestTimeout))
	if m.pop() == nil {
		t.Fatal("the message is still held")
	}
	if _, resume := m.throttle(); !slices.Equal(resume, []int32{0}) {
		t.Errorf("resumed %v", resume)
	}
}
