package publish

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/internal/retry"
)

// Writers and pruners each announce themselves before looking for the other, so at least one sees the other.
//
// A lease's age is the difference between two times that the store gave to files. No machine's own clock has a say.
const (
	writerLeases = "leases/writers"
	prunerLeases = "leases/pruners"

	leaseRenewal  = 15 * time.Second
	leaseLifetime = 2 * time.Minute
	// A holder gives its lease up this much sooner than others would, since stores round their times.
	leaseMargin = 5 * time.Second
	prunerPoll  = 50 * time.Millisecond
)

// ErrLeaseLost means that a lease went unrenewed for so long that others may have taken its holder for dead.
var ErrLeaseLost = errors.New("this process lost its lease, as happens when it is suspended or cannot write there for two minutes, " +
	"so it stopped before changing what is published: run it again")

// Held is a lease. It is renewed in the background until it is released or lost.
type Held struct {
	folder blob.Folder
	name   string
	// Release gives the lease up. It may be called again.
	Release func()

	mutex   sync.Mutex
	renewed time.Time // By the store's clock.
	lost    bool
}

// Lease keeps Prune away from the files whose names start with one of prefixes ("" for all), until it is released
// or the process dies. Take it before writing or reusing any such file, and give it to the Update that lists them.
func Lease(ctx context.Context, folder blob.Folder, prefixes ...string) (*Held, error) {
	held, err := announce(ctx, folder, writerLeases, prefixes)
	if err != nil {
		return nil, err
	}
	for {
		pruners, err := held.liveLeases(ctx, prunerLeases)
		if err == nil && len(pruners) == 0 {
			return held, nil
		}
		if err == nil {
			err = errors.Join(retry.Sleep(ctx, prunerPoll), held.Check(ctx))
		}
		if err != nil {
			held.Release()
			return nil, err
		}
	}
}

func announce(ctx context.Context, folder blob.Folder, dir string, prefixes []string) (*Held, error) {
	h := &Held{folder: folder, name: fmt.Sprintf("%s/%s.%d.%s", dir, host(), os.Getpid(), NewID())}
	content := []byte(strings.Join(prefixes, "\n"))
	if err := blob.WriteFile(ctx, folder, h.name, content); err != nil {
		return nil, err
	}
	ctx = context.WithoutCancel(ctx)
	wanted, stop := context.WithCancel(ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for retry.Sleep(wanted, leaseRenewal) == nil {
			if h.Check(ctx) == nil {
				_ = blob.WriteFile(ctx, folder, h.name, content) // The next renewal tries again.
			}
		}
	})
	h.Release = sync.OnceFunc(func() {
		stop()
		renewing.Wait()
		_ = folder.Delete(ctx, h.name) // A lease that stays behind expires.
	})
	if err := h.Check(ctx); err != nil {
		h.Release()
		return nil, err
	}
	return h, nil
}

// Check fails with ErrLeaseLost if anyone may have acted as though the lease had expired. They would have deleted it
// first, and a renewal that put it back afterwards shows as a long gap.
func (h *Held) Check(ctx context.Context) error {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	switch file, err := h.folder.Stat(ctx, h.name); {
	case errors.Is(err, fs.ErrNotExist):
		h.lost = true
	case err != nil:
		return err
	case !h.renewed.IsZero() && file.Modified.Sub(h.renewed) >= leaseLifetime-leaseMargin:
		h.lost = true
	default:
		h.renewed = file.Modified
	}
	if h.lost {
		return fmt.Errorf("%s: %w", h.folder.URL(), ErrLeaseLost)
	}
	return nil
}

// outlived reports whether a file was already as old as a lease may get when this one was last seen renewed.
func (h *Held) outlived(file blob.File) bool {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	return h.renewed.Sub(file.Modified) >= leaseLifetime
}

// liveLeases returns the names of the leases in dir that are still renewed, and deletes the others.
func (h *Held) liveLeases(ctx context.Context, dir string) ([]string, error) {
	files, err := h.folder.List(ctx, dir)
	var live []string
	for _, file := range files {
		if h.outlived(file) || holderDied(file.Name) {
			err = errors.Join(err, h.folder.Delete(ctx, file.Name))
		} else if !blob.IsTemporary(path.Base(file.Name)) {
			live = append(live, file.Name)
		}
	}
	return live, err
}

// host names the set of processes whose ids this one can check.
var host = sync.OnceValue(func() string {
	name, _ := os.Hostname()
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	return fmt.Sprintf("%016x", xxh3.HashString(name+string(boot)+namespace))
})

// holderDied spares a restarted process the wait for its predecessor's leases to expire.
func holderDied(lease string) bool {
	var pid int
	_, err := fmt.Sscanf(path.Base(lease), host()+".%d.", &pid)
	return err == nil && errors.Is(syscall.Kill(pid, 0), syscall.ESRCH)
}

func (h *Held) leasedPrefixes(ctx context.Context) ([]string, error) {
	leases, err := h.liveLeases(ctx, writerLeases)
	if err != nil {
		return nil, err
	}
	var prefixes []string
	for _, name := range leases {
		content, err := h.folder.ReadFile(ctx, name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		prefixes = append(prefixes, strings.Split(string(content), "\n")...)
	}
	return prefixes, nil
}
