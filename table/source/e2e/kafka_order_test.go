package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// configure takes settings as NAME=VALUE.
func (k topic) configure(settings ...string) {
	k.t.Helper()
	var changes []kadm.AlterConfig
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		changes = append(changes, kadm.AlterConfig{Name: name, Value: &value})
	}
	check(k.t, k.Admin(func(ctx context.Context, admin *kadm.Client) error {
		_, err := must(admin.AlterTopicConfigs(ctx, changes, k.name)).On(k.name, func(r *kadm.AlterConfigsResponse) error { return r.Err })
		return err
	}))
}

// sendTo waits for a partition that has just been added.
func (k topic) sendTo(partition int32, messages ...string) {
	k.t.Helper()
	eventually(k.t, func() string {
		client := must(k.Connect(kgo.DefaultProduceTopic(k.name), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(kgo.NoCompression())))
		defer client.Close()
		var records []*kgo.Record
		for _, text := range messages {
			records = append(records, message(text))
			records[len(records)-1].Partition = partition
		}
		if err := client.ProduceSync(k.t.Context(), records...).FirstErr(); err != nil {
			return err.Error()
		}
		return ""
	})
}

// awaitCompaction writes row 9 to partition 0, so that its segments close, until the broker has removed a message.
func (k topic) awaitCompaction(gone string) {
	k.t.Helper()
	eventually(k.t, func() string {
		k.sendTo(0, `9={"version": 9}`)
		client := must(k.Connect(kgo.ConsumeTopics(k.name)))
		defer client.Close()
		ctx, cancel := context.WithTimeout(k.t.Context(), patience)
		defer cancel()
		end, _ := must(kadm.NewClient(client).ListEndOffsets(ctx, k.name)).Lookup(k.name, 0)
		for next := int64(0); next < end.Offset; {
			fetches := client.PollFetches(ctx)
			check(k.t, fetches.Err())
			for m := range fetches.RecordsAll() {
				if next = m.Offset + 1; string(m.Key)+"="+string(m.Value) == gone {
					return gone + " is still there"
				}
			}
		}
		return ""
	})
}

var eagerCompaction = []string{"cleanup.policy=compact", "segment.ms=50", "min.cleanable.dirty.ratio=0"}

func testCompactedDeletes(k topic) {
	k.configure(append(eagerCompaction, "delete.retention.ms=100")...)
	k.sendTo(0, `1={"version": 1}`, `2={"version": 1}`)
	p := k.project("")
	p.catchUp()
	p.run("table", "put", "t", `{"id": 5, "version": 5}`)
	k.sendTo(0, `2=`)
	k.awaitCompaction(`2=`)
	_, stderr, _ := p.try("table", "follow", "--once")
	contains(k.t, stderr, "delete.retention.ms")
	p.stops("compacted away", "winnow table resync t feed")
	p.run("table", "resync", "t", "feed")
	p.catchUp()
	p.has(`{"id":"1","version":1,"title":""}`, `{"id":"5","version":5,"title":""}`, `{"id":"9","version":9,"title":""}`)
}

func testHarmlessGaps(k topic) {
	// However long the source was away, an aborted transaction is no sign of compaction.
	k.configure("cleanup.policy=compact", "delete.retention.ms=1")
	p := k.project("")
	p.catchUp()
	client := k.client(kgo.TransactionalID("aborter"), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	check(k.t, client.BeginTransaction())
	check(k.t, client.ProduceSync(k.t.Context(), message(`3={"version": 1}`)).FirstErr())
	check(k.t, client.EndTransaction(k.t.Context(), kgo.TryAbort))
	k.sendTo(0, `1={"version": 1}`)
	eventually(k.t, func() string {
		p.catchUp()
		return p.diff(`{"id":"1","version":1,"title":""}`)
	})

	// Compaction within delete.retention.ms removes only what a later message replaces.
	k.configure(append(eagerCompaction, "delete.retention.ms=3600000")...)
	k.sendTo(0, `1={"version": 2}`, `1=`)
	k.awaitCompaction(`1={"version": 2}`)
	p.catchUp()
	p.has(`{"id":"9","version":9,"title":""}`)
}

func testAddedPartitions(k topic) {
	// The old partition takes several fetches, so the new one's messages come first.
	filler := slices.Repeat([]string{fmt.Sprintf(`9={"version": 9, "padding": %q}`, strings.Repeat("x", 100_000))}, 40)
	behind := k.project("")
	behind.catchUp()
	k.sendTo(0, append(filler, `1={"version": 1, "title": "kept"}`, `2={"version": 1}`, `3=`)...)
	resynced := k.project("")
	resynced.catchUp()
	check(k.t, k.Admin(func(ctx context.Context, admin *kadm.Client) error {
		_, err := admin.CreatePartitions(ctx, 1, k.name)
		return err
	}))
	time.Sleep(time.Millisecond) // which is the grain of a message's time
	k.sendTo(3, `1={"version": 2}`, `2=`, `3={"version": 2}`)
	resynced.catchUp()
	resynced.run("table", "resync", "t", "feed")
	for _, p := range []*project{resynced, behind, k.project("")} {
		p.catchUp()
		p.has(`{"id":"1","version":2,"title":"kept"}`, `{"id":"3","version":2,"title":""}`, `{"id":"9","version":9,"title":""}`)
	}
}
