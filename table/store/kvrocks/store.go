// Package kvrocks keeps a table in Apache Kvrocks, a single node or a cluster, for any number of processes to share.
//
// Rows are spread over partitions by the hash of their keys. Each partition is three hashes in one slot:
//
//	{winnow:NAME:P}rows     KEY → stamp; KEY ":" FAMILY → cell
//	{winnow:NAME:P}log      offset as 16 hex digits → change
//	{winnow:NAME:P}bounds   "first" and "end" → offset
//
// Kvrocks keeps the fields of a hash in order, so that rows and changes are read by range. The table as a whole has
//
//	{winnow:NAME}store      its identity, as JSON
//	{winnow:NAME}marks      name → value
package kvrocks

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/redis/go-redis/v9"
	"github.com/zeebo/xxh3"

	"github.com/winnow-project/winnow/internal/version"
	"github.com/winnow-project/winnow/schema/config"
	"github.com/winnow-project/winnow/table/store"
)

const (
	formatVersion = 1

	// DefaultPartitions is a trade: a table spreads over no more nodes than this, and a batch pays one sync for each.
	DefaultPartitions = 16
)

// Options says where a store is.
type Options struct {
	// Addresses are a single node, or any nodes of a cluster.
	Addresses []string
	Password  string
	TLS       *tls.Config
	// Name tells the store from others on the same servers. It has no braces.
	Name string
	// Partitions applies only to a store that does not exist yet. Zero means DefaultPartitions.
	Partitions int
}

// Store implements store.Store.
type Store struct {
	client redis.UniversalClient
	name   string
	identity
}

type identity struct {
	Format     int    `json:"format"`
	ID         string `json:"id"`
	Partitions int    `json:"partitions"`
}

// Open connects to a store, and creates it if it does not exist. It refuses servers that could lose a write which they acknowledge.
func Open(ctx context.Context, options Options) (*Store, error) {
	client, err := connect(ctx, options)
	if err == nil {
		s := &Store{client: client, name: options.Name}
		if err = s.identify(ctx, options.Partitions); err == nil {
			return s, nil
		}
		err = errors.Join(err, client.Close())
	}
	return nil, fmt.Errorf("kvrocks at %s: %w", strings.Join(options.Addresses, ", "), err)
}

func (s *Store) identify(ctx context.Context, partitions int) error {
	stored, err := s.client.Get(ctx, s.tableKey("store")).Bytes()
	if errors.Is(err, redis.Nil) {
		fresh, _ := json.Marshal(identity{Format: formatVersion, ID: strings.ToLower(rand.Text()[:12]), Partitions: cmp.Or(partitions, DefaultPartitions)})
		if err = s.client.SetNX(ctx, s.tableKey("store"), fresh, 0).Err(); err == nil {
			stored, err = s.client.Get(ctx, s.tableKey("store")).Bytes() // Another process may have been first.
		}
	}
	if err != nil {
		return err
	}
	err = json.Unmarshal(stored, &s.identity)
	if newer := version.CheckFormat("store "+s.name, s.Format, formatVersion); newer != nil {
		return newer
	}
	if err != nil || s.ID == "" || s.Partitions < 1 || s.Partitions > config.MaxKvrocksPartitions {
		return fmt.Errorf("key %s does not describe a Winnow store", s.tableKey("store"))
	}
	return nil
}

func (s *Store) tableKey(what string) string { return "{winnow:" + s.name + "}" + what }

func (s *Store) partitionKey(partition int, what string) string {
	return fmt.Sprintf("{winnow:%s:%d}%s", s.name, partition, what)
}

func (s *Store) partitionOf(key []byte) int { return int(xxh3.Hash(key) % uint64(s.Partitions)) }

// Marks implements store.Store.
func (s *Store) Marks(ctx context.Context, prefix string) (map[string][]byte, error) {
	found, err := s.readSpans(ctx, []span{{hash: s.tableKey("marks"), from: prefix, to: prefix + "\xff"}})
	if err != nil {
		return nil, err
	}
	marks := map[string][]byte{}
	for _, mark := range found[0] {
		marks[mark.Key] = []byte(mark.Value)
	}
	return marks, nil
}

// Close implements store.Store.
func (s *Store) Close() error { return s.client.Close() }

// describe words an error of the client's.
func (s *Store) describe(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, redis.ErrClosed):
		return store.ErrClosed
	}
	return fmt.Errorf("kvrocks store %s: %w", s.name, err)
}

// span is the fields of a hash with from <= field < to. An empty to and a limit of 0 are open.
type span struct {
	hash, from, to string
	limit          int
}

// readSpans makes one round trip to each node. No write comes between the fields of one span.
func (s *Store) readSpans(ctx context.Context, spans []span) ([][]redis.KeyValue, error) {
	pipeline, commands := s.client.Pipeline(), make([]*redis.KeyValueSliceCmd, len(spans))
	for i, span := range spans {
		to := "(" + span.to
		if span.to == "" {
			to = "+"
		}
		commands[i] = redis.NewKeyValueSliceCmd(ctx, "hrangebylex", span.hash, "["+span.from, to, "limit", 0, cmp.Or(span.limit, -1))
		commands[i].SetFirstKeyPos(1)
		_ = pipeline.Process(ctx, commands[i]) // Only queues it.
	}
	if _, err := pipeline.Exec(ctx); err != nil {
		return nil, s.describe(err)
	}
	found := make([][]redis.KeyValue, len(spans))
	for i, command := range commands {
		found[i] = command.Val()
	}
	return found, nil
}
