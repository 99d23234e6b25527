package kafka

import (
	"container/heap"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/winnow-project/winnow/internal/minheap"
)

const (
	// maxHeldBytes is shared among the partitions, for messages that wait for those of another.
	maxHeldBytes = 64 << 20
	// messageOverhead is about the size of a kgo.Record.
	messageOverhead = 200
)

// merger gives out the messages of all partitions in the order of their times, and each partition's in its own order.
// Adding partitions moves keys, so that one row's older and newer messages can lie in different partitions.
type merger struct {
	queues []*queue // by partition
	ready  minheap.Of[*queue]
	// awaited counts the empty queues whose partitions have more. Any of those could be the oldest.
	awaited int
}

// queue is the messages of one partition that have been fetched and not yet applied.
type queue struct {
	partition int32
	messages  []*kgo.Record
	bytes     int
	paused    bool
	// fetched is the offset after the last message that came, and end is one up to which more are known to come.
	fetched, end int64
	// reached is the time in that last message.
	reached time.Time
	// askedAt is since when the partition has had more, and has sent nothing.
	askedAt time.Time
}

func (q *queue) isAwaited() bool { return len(q.messages) == 0 && q.fetched < q.end }

func sizeOf(message *kgo.Record) int { return len(message.Key) + len(message.Value) + messageOverhead }

func (m *merger) addPartition(next int64) {
	m.queues = append(m.queues, &queue{partition: int32(len(m.queues)), fetched: next})
}

// expect takes the partitions' ends from a survey. A partition's last offsets may hold nothing that a consumer is
// ever sent, so one that stays silent for as long as a request may take is no longer waited for.
func (m *merger) expect(ends []int64, now time.Time) {
	m.awaited = 0
	for _, q := range m.queues {
		q.end = ends[q.partition]
		switch {
		case !q.isAwaited():
		case q.askedAt.IsZero():
			q.askedAt = now
		case now.Sub(q.askedAt) > requestTimeout:
			q.end = q.fetched
		}
		if q.isAwaited() {
			m.awaited++
		}
	}
}

func (m *merger) push(message *kgo.Record) {
	q := m.queues[message.Partition]
	if q.isAwaited() {
		m.awaited--
	}
	q.messages, q.bytes = append(q.messages, message), q.bytes+sizeOf(message)
	q.fetched, q.askedAt = message.Offset+1, time.Time{}
	if !message.Attrs.IsControl() {
		q.reached = message.Timestamp
	}
	if len(q.messages) == 1 {
		heap.Push(&m.ready, q)
	}
}

// pop returns the oldest message, or nil if there is none or an older one may still come.
func (m *merger) pop() *kgo.Record {
	if m.awaited > 0 || len(m.ready) == 0 {
		return nil
	}
	q := m.ready[0]
	message := q.messages[0]
	q.messages[0] = nil
	q.messages, q.bytes = q.messages[1:], q.bytes-sizeOf(message)
	if len(q.messages) > 0 {
		heap.Fix(&m.ready, 0)
		return message
	}
	heap.Pop(&m.ready)
	if q.isAwaited() {
		m.awaited++
	}
	return message
}

// share is how many bytes one partition may hold.
func (m *merger) share() int { return maxHeldBytes / len(m.queues) }

// throttle returns the partitions that have filled their share, and those that have room again.
func (m *merger) throttle() (pause, resume []int32) {
	for _, q := range m.queues {
		if !q.paused && q.bytes > m.share() {
			q.paused, pause = true, append(pause, q.partition)
		} else if q.paused && q.bytes <= m.share()/2 {
			q.paused, resume = false, append(resume, q.partition)
		}
	}
	return pause, resume
}

// Before orders the queues that have messages by the first. At equal times the older partition leads.
func (q *queue) Before(other *queue) bool {
	a, b := orderOf(q.messages[0]), orderOf(other.messages[0])
	return a < b || a == b && q.partition < other.partition
}

// orderOf lets the end of a transaction go at once: its time is the broker's, and would hold up older messages behind it.
func orderOf(message *kgo.Record) int64 {
	if message.Attrs.IsControl() {
		return -1
	}
	return message.Timestamp.UnixMilli()
}
