package kvrocks

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	syncSetting  = "rocksdb.write_options.sync"
	batchSetting = "rocksdb.write_options.write_batch_max_bytes"
	// Releases before 2.13 answer a transaction before they commit it, and so acknowledge one whose commit fails.
	leastMajor, leastMinor = 2, 13
	// A write waits for the disk, behind those of every other client.
	replyTimeout = time.Minute
)

// connect asks the first node that answers whether it is part of a cluster.
func connect(ctx context.Context, options Options) (_ redis.UniversalClient, err error) {
	settings := &redis.UniversalOptions{
		Password: options.Password, TLSConfig: options.TLS, Protocol: 2, DisableIdentity: true,
		ReadTimeout: replyTimeout, WriteTimeout: replyTimeout, ContextTimeoutEnabled: true,
		// Every connection is checked, as a node may be restarted with other settings, or another take its place.
		OnConnect: checkDurable,
	}
	err = errors.New("no address is given")
	for _, address := range options.Addresses {
		settings.Addrs = []string{address}
		node := redis.NewClient(settings.Simple())
		var info string
		if info, err = node.Info(ctx, "cluster").Result(); err != nil {
			err = errors.Join(fmt.Errorf("node %s: %w", address, err), node.Close())
			continue
		}
		if !strings.Contains(info, "cluster_enabled:1") {
			return node, nil
		}
		settings.Addrs = options.Addresses
		cluster := redis.NewClusterClient(settings.Cluster())
		if err := errors.Join(node.Close(), cluster.ForEachMaster(ctx, reach)); err != nil {
			return nil, errors.Join(err, cluster.Close())
		}
		return cluster, nil
	}
	return nil, err
}

func reach(ctx context.Context, node *redis.Client) error {
	if err := node.Ping(ctx).Err(); err != nil {
		return fmt.Errorf("node %s: %w", node.Options().Addr, err)
	}
	return nil
}

// checkDurable refuses a node that could acknowledge a write which it does not keep whole. Its errors wrap no other,
// since the client would pass on only what they wrap.
func checkDurable(ctx context.Context, node *redis.Conn) error {
	info, err := node.Info(ctx, "server").Result()
	if err == nil {
		err = checkRelease(info)
	}
	if err != nil {
		return err
	}
	settings, err := node.ConfigGet(ctx, "rocksdb.write_options.*").Result()
	if _, refused := errors.AsType[redis.Error](err); refused {
		return errors.New("cannot read its settings, which takes its admin password: " + err.Error())
	} else if err != nil {
		return err
	}
	switch value, known := settings[syncSetting]; {
	case !known:
		return errors.New("it is not Apache Kvrocks")
	case value != "yes":
		return fmt.Errorf("it could lose acknowledged writes in a crash: put `%s yes` in its kvrocks.conf, and restart it", syncSetting)
	}
	if limit, known := settings[batchSetting]; known && limit != "0" {
		return fmt.Errorf("it could commit a part of a write that is too large: set %s to 0", batchSetting)
	}
	return nil
}

// checkRelease passes a build that names no release, such as "unstable".
func checkRelease(info string) error {
	_, release, _ := strings.Cut("\n"+info, "\nversion:")
	var major, minor int
	if read, _ := fmt.Sscanf(release, "%d.%d", &major, &minor); read < 2 || major > leastMajor || major == leastMajor && minor >= leastMinor {
		return nil
	}
	return fmt.Errorf("it runs Kvrocks %d.%d, which answers before it commits and so could acknowledge a write that fails: upgrade it to %d.%d or later",
		major, minor, leastMajor, leastMinor)
}
