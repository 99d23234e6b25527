package sourcetest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/winnow-project/winnow/internal/testenv"
)

const (
	// KvrocksVariable names the kvrocks program.
	KvrocksVariable = "WINNOW_KVROCKS"
	// KvrocksPassword is what every node asks for.
	KvrocksPassword = "sesame"

	hashSlots = 16384
)

// Kvrocks is one node.
type Kvrocks struct {
	Process
	Address string
}

// StartKvrocks starts a single node, or a cluster of several. Each takes the given lines of kvrocks.conf.
func StartKvrocks(program, dir string, count int, settings ...string) (nodes []*Kvrocks, err error) {
	addresses, err := testenv.FreeAddresses(count)
	if err != nil {
		return nil, err
	}
	var topology []string
	for i, address := range addresses {
		host, port, _ := net.SplitHostPort(address)
		node := &Kvrocks{Address: address, Process: Process{dir: filepath.Join(dir, port), command: []string{program, "-c", "kvrocks.conf"}}}
		node.ready = node.ping
		lines := append([]string{"bind " + host, "port " + port, "dir " + node.dir, "workers 2", "requirepass " + KvrocksPassword}, settings...)
		if count > 1 {
			lines = append(lines, "cluster-enabled yes")
		}
		err = errors.Join(err, os.Mkdir(node.dir, 0o750), os.WriteFile(filepath.Join(node.dir, "kvrocks.conf"), []byte(strings.Join(lines, "\n")), 0o600), node.Start())
		nodes = append(nodes, node)
		topology = append(topology, fmt.Sprintf("%040d %s %s master - %d-%d", i, host, port, i*hashSlots/count, (i+1)*hashSlots/count-1))
	}
	for i, node := range nodes {
		if count > 1 && err == nil {
			err = errors.Join(node.Do("clusterx", "setnodeid", fmt.Sprintf("%040d", i)), node.Do("clusterx", "setnodes", strings.Join(topology, "\n"), 1))
		}
	}
	return nodes, err
}

// ping dials first, since the client would log each refused connection.
func (k *Kvrocks) ping() error {
	connection, err := net.Dial("tcp", k.Address)
	if err != nil {
		return err
	}
	return errors.Join(connection.Close(), k.Do("ping"))
}

// Do runs one command on the node.
func (k *Kvrocks) Do(command ...any) error {
	client := redis.NewClient(&redis.Options{Addr: k.Address, Password: KvrocksPassword, Protocol: 2, DisableIdentity: true, DialerRetries: 1})
	return errors.Join(client.Do(context.Background(), command...).Err(), client.Close())
}
