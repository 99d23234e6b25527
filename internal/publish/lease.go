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
)

// Writers and pruners each announce themselves before looking for the other, so at least one sees the other.
const (
	writerLeases = "leases/writers"
	prunerLeases = "leases/pruners"

	leaseRenewal  = 15 * time.Second
	leaseLifetime = 2 * time.Minute
	prunerPoll    = 50 * time.Millisecond
)

// Lease keeps Prune away from the files whose names start with one of prefixes ("" for all), until
// release is called or the process dies. Take it before writing or reusing any such file.
func Lease(ctx context.Context, folder blob.Folder, prefixes ...string) (release func(), err error) {
	if release, err = announce(ctx, folder, writerLeases, prefixes); err != nil {
		return nil, err
	}
	for {
		pruners, err := liveLeases(ctx, folder, prunerLeases)
		if err == nil && len(pruners) == 0 {
			return release, nil
		}
		if err == nil {
			time.Sleep(prunerPoll)
			err = ctx.Err()
		}
		if err != nil {
			release()
			return nil, err
		}
	}
}

func announce(ctx context.Context, folder blob.Folder, dir string, prefixes []string) (release func(), err error) {
	name, content := fmt.Sprintf("%s/%s.%d.%s", dir, host(), os.Getpid(), NewID()), []byte(strings.Join(prefixes, "\n"))
	if err := blob.WriteFile(ctx, folder, name, content); err != nil {
		return nil, err
	}
	ctx = context.WithoutCancel(ctx)
	stop := make(chan struct{})
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for {
			select {
			case <-stop:
				return
			case <-time.After(leaseRenewal):
				_ = blob.WriteFile(ctx, folder, name, content) // The next renewal tries again.
			}
		}
	})
	return sync.OnceFunc(func() {
		close(stop)
		renewing.Wait()
		_ = folder.Delete(ctx, name) // A lease that stays behind expires.
	}), nil
}

// liveLeases returns the names of the leases in dir that are still renewed, and deletes the others.
func liveLeases(ctx context.Context, folder blob.Folder, dir string) ([]string, error) {
	files, err := folder.List(ctx, dir)
	var live []string
	for _, file := range files {
		if time.Since(file.Modified) < leaseLifetime && !holderDied(file.Name) {
			live = append(live, file.Name)
		} else {
			err = errors.Join(err, folder.Delete(ctx, file.Name))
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

func leasedPrefixes(ctx context.Context, folder blob.Folder) ([]string, error) {
	leases, err := liveLeases(ctx, folder, writerLeases)
	if err != nil {
		return nil, err
	}
	var prefixes []string
	for _, name := range leases {
		content, err := folder.ReadFile(ctx, name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		prefixes = append(prefixes, strings.Split(string(content), "\n")...)
	}
	return prefixes, nil
}
