package blob

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/gofrs/flock"
)

// The download cache is shared by a user's processes on one machine, so that its limit holds for all of
// them and a killed worker leaves nothing behind for good. Each entry is a folder named ID-SIZE:
//
//	use     locked, shared, by everyone who uses the entry; only an unlocked entry is evicted
//	fetch   locked by the one who downloads
//	object  the URL and the version of what is downloaded
//	part    the download in progress
//	file/   the finished download, under the object's own base name
const (
	// CacheDirVariable names the folder of the download cache.
	CacheDirVariable = "WINNOW_DOWNLOAD_DIR"
	// CacheLimitVariable is the cache's size, such as "20GB". Only files in use can take it past that.
	CacheLimitVariable = "WINNOW_DOWNLOAD_LIMIT"

	defaultCacheLimit = "4GB"
	objectFile        = "object"
	scratchPrefix     = "upload"
)

type cache struct {
	dir   string
	limit uint64
}

func openCache() (c cache, err error) {
	if c.limit, err = humanize.ParseBytes(cmp.Or(os.Getenv(CacheLimitVariable), defaultCacheLimit)); err != nil {
		return c, fmt.Errorf("%s=%s is not a size: write it like 20GB", CacheLimitVariable, os.Getenv(CacheLimitVariable))
	}
	if c.dir = os.Getenv(CacheDirVariable); c.dir == "" {
		c.dir, err = os.UserCacheDir()
		c.dir = filepath.Join(c.dir, "winnow")
	}
	if err == nil {
		// Eviction deletes things, so it works in a folder of its own even if the variable names a busy one.
		c.dir, err = filepath.Abs(filepath.Join(c.dir, "objects-v1"))
	}
	if err == nil {
		err = os.MkdirAll(c.dir, 0o700)
	}
	if err != nil {
		return c, fmt.Errorf("no folder for downloads: %w: set %s", err, CacheDirVariable)
	}
	return c, nil
}

func (f remoteFolder) LocalPath(ctx context.Context, name string) (local string, release func(), err error) {
	err = untilNoConflict(ctx, f.url(name), func() error {
		found, err := f.stat(ctx, name)
		if err != nil {
			return err
		}
		id := sha256.Sum256([]byte(f.url(name) + "\x00" + found.version))
		var entry string
		if entry, release, err = holdEntry(ctx, fmt.Sprintf("%x-%d", id[:16], found.Size)); err != nil {
			return err
		}
		local = filepath.Join(entry, "file", path.Base(f.key(name)))
		if err = f.fetch(ctx, name, found.version, entry, local); err != nil {
			release()
		}
		return err
	})
	if err != nil {
		return "", func() {}, err
	}
	return local, release, nil
}

// fetch downloads one version of an object to local, unless it is there.
func (f remoteFolder) fetch(ctx context.Context, name, version, entry, local string) error {
	fetching := flock.New(filepath.Join(entry, "fetch"))
	if _, err := fetching.TryLockContext(ctx, lockRetry); err != nil {
		return err
	}
	defer fetching.Close()
	if _, err := os.Stat(local); err == nil {
		return nil
	}
	if err := os.WriteFile(filepath.Join(entry, objectFile), []byte(f.url(name)+"\x00"+version), 0o600); err != nil {
		return err
	}
	part := filepath.Join(entry, "part")
	got, err := f.download(ctx, name, func(body io.Reader) error {
		return createFile(part, func(w io.Writer) error {
			_, err := io.Copy(w, body)
			return err
		})
	})
	if err != nil {
		return err
	}
	if got != version {
		return errConflict
	}
	if err := errors.Join(SyncPath(part), os.MkdirAll(filepath.Dir(local), 0o700)); err != nil {
		return err
	}
	return os.Rename(part, local)
}

// scratchFile returns a path for a file that is about to be uploaded.
func scratchFile(ctx context.Context) (local string, release func(), err error) {
	entry, unlock, err := holdEntry(ctx, scratchPrefix+rand.Text()+"-0")
	if err != nil {
		return "", nil, err
	}
	return filepath.Join(entry, "part"), func() {
		_ = os.RemoveAll(entry) // Or else the next eviction does.
		unlock()
	}, nil
}

// holdEntry returns the folder of a cache entry, which stays until release. It makes room for a new one.
func holdEntry(ctx context.Context, name string) (entry string, release func(), err error) {
	c, err := openCache()
	if err != nil {
		return "", nil, err
	}
	whole := flock.New(filepath.Join(c.dir, LockName))
	if _, err := whole.TryLockContext(ctx, lockRetry); err != nil {
		return "", nil, err
	}
	defer whole.Close()
	entry = filepath.Join(c.dir, name)
	isNew := os.Mkdir(entry, 0o700) == nil
	use := flock.New(filepath.Join(entry, "use"))
	if err := use.RLock(); err != nil {
		return "", nil, err
	}
	if isNew {
		err = c.evict()
	} else {
		err = os.Chtimes(entry, time.Time{}, time.Now())
	}
	if err != nil {
		return "", nil, errors.Join(err, use.Close())
	}
	return entry, sync.OnceFunc(func() { _ = use.Close() }), nil
}

// evict removes abandoned uploads, and the entries that were used longest ago until the rest fit.
func (c cache) evict() error {
	type entry struct {
		name string
		size uint64
		used time.Time
	}
	listed, err := os.ReadDir(c.dir)
	if err != nil {
		return err
	}
	var entries []entry
	var total uint64
	for _, item := range listed {
		_, suffix, _ := strings.Cut(item.Name(), "-")
		size, sizeErr := strconv.ParseUint(suffix, 10, 64)
		if info, err := item.Info(); err == nil && sizeErr == nil {
			entries = append(entries, entry{item.Name(), size, info.ModTime()})
			total += size
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return a.used.Compare(b.used) })
	for _, e := range entries {
		if total <= c.limit && !strings.HasPrefix(e.name, scratchPrefix) {
			continue
		}
		if c.removeIfIdle(e.name) {
			total -= e.size
		}
	}
	return nil
}

// removeIfIdle reports whether it has removed an entry. The caller holds the lock of the whole cache.
func (c cache) removeIfIdle(name string) bool {
	use := flock.New(filepath.Join(c.dir, name, "use"))
	defer use.Close()
	idle, _ := use.TryLock()
	return idle && os.RemoveAll(filepath.Join(c.dir, name)) == nil
}
