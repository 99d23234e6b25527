package socket_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/winnow-project/winnow/table/store"
	"github.com/winnow-project/winnow/table/store/rocksdb"
	"github.com/winnow-project/winnow/table/store/socket"
	"github.com/winnow-project/winnow/table/store/storetest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// offer serves a new store from a folder that is too deep for a socket address.
func offer(t *testing.T) (dir string, owned *rocksdb.Store, server *socket.Server) {
	t.Helper()
	owned, err := rocksdb.Open(t.TempDir())
	check(t, err)
	dir = filepath.Join(t.TempDir(), strings.Repeat("deep/", 30))
	server, err = socket.Offer(dir, owned)
	check(t, err)
	t.Cleanup(func() {
		_ = server.Close() // the test may have closed it
		check(t, owned.Close())
	})
	return dir, owned, server
}

func TestConformance(t *testing.T) {
	storetest.Run(t, func(t *testing.T) storetest.Opener {
		dir, _, _ := offer(t)
		return func() (store.Store, error) { return socket.Dial(t.Context(), dir) }
	})
}

func TestOnlyTheOwnerMayConnect(t *testing.T) {
	dir, _, _ := offer(t)
	for _, path := range []string{dir, filepath.Join(dir, "socket")} {
		info, err := os.Stat(path)
		check(t, err)
		if info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
	}
}

func TestALostClientReleasesTheWriteLock(t *testing.T) {
	dir, owned, _ := offer(t)
	client, err := socket.Dial(t.Context(), dir)
	check(t, err)
	ingest, err := client.Ingest(t.Context())
	check(t, err)
	_, err = ingest.NextRound(t.Context(), true)
	check(t, err)
	check(t, client.Close())
	_, err = owned.Write(t.Context(), store.Batch{Marks: map[string][]byte{"m": {1}}})
	check(t, err)
}

func TestALostOwnerIsNamed(t *testing.T) {
	dir, _, server := offer(t)
	client, err := socket.Dial(t.Context(), dir)
	check(t, err)
	check(t, server.Close())
	if _, err := client.Marks(t.Context(), ""); !errors.Is(err, socket.ErrOwnerGone) {
		t.Errorf("a call returned %v", err)
	}
	check(t, client.Close())
	if _, err := socket.Dial(t.Context(), dir); !errors.Is(err, socket.ErrNotOffered) {
		t.Errorf("Dial returned %v", err)
	}
}
