package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/winnow-project/winnow/table/source/sourcetest"
)

const partitions = 4

func (b *benchmark) kafka(dir string) error {
	broker, err := sourcetest.StartKafka(os.Getenv(sourcetest.KafkaVariable), dir)
	if err != nil {
		return err
	}
	defer broker.Kill()
	for _, format := range []struct {
		name, title string
		encode      func(video) []byte
	}{{"json", "JSON", video.json}, {"protobuf", "protobuf", video.protobuf}, {"debezium", "Debezium", video.debezium}} {
		p, err := b.newProject(fmt.Sprintf("kafka: {brokers: [%s], topic: %s, format: %[2]s}", broker.Address, format.name), "")
		if err = errors.Join(err, broker.CreateTopic(format.name, partitions)); err != nil {
			return err
		}
		send := func(name string, count int, row func(int) video, encode func(video) []byte) error {
			read, err := produce(broker, format.name, count, row, encode)
			if err != nil {
				return err
			}
			return p.compare("Kafka, "+format.title+" "+name, count, row(count), read)
		}
		if err = send("inserts", b.rows, newVideo, format.encode); err == nil && format.name == "json" {
			err = send("updates of one field", b.updates, b.update, func(v video) []byte { return fmt.Appendf(nil, `{"views":%d}`, v.Views) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// produce sends rows 1 to count, and returns a bare client that fetches them and decodes nothing.
func produce(broker *sourcetest.Kafka, topic string, count int, row func(int) video, encode func(video) []byte) (read func() error, err error) {
	ctx := context.Background()
	producer, err := broker.Connect(kgo.DefaultProduceTopic(topic))
	if err != nil {
		return nil, err
	}
	defer producer.Close()
	start, err := kadm.NewClient(producer).ListEndOffsets(ctx, topic)
	if err != nil {
		return nil, err
	}
	sent := kgo.AbortingFirstErrPromise(producer)
	for n := 1; n <= count; n++ {
		v := row(n)
		producer.Produce(ctx, &kgo.Record{Key: strconv.AppendInt(nil, int64(v.ID), 10), Value: encode(v)}, sent.Promise())
	}
	read = func() error {
		consumer, err := broker.Connect(kgo.ConsumePartitions(start.KOffsets()))
		if err != nil {
			return err
		}
		defer consumer.Close()
		for left := count; left > 0 && err == nil; {
			fetches := consumer.PollFetches(ctx)
			left, err = left-fetches.NumRecords(), fetches.Err()
		}
		return err
	}
	if err := sent.Err(); err != nil {
		return nil, err
	}
	return read, read() // once unmeasured, so that neither client meets a broker that has not compiled its fetch path
}
