package blob

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// bucket is one attempt at each request to an object store. Its errors pass through classify.
type bucket interface {
	stat(ctx context.Context, key string) (object, error)
	// get also returns the version of the object that it reads.
	get(ctx context.Context, key string) (body io.ReadCloser, version string, err error)
	list(ctx context.Context, prefix string, found func(object)) error
	put(ctx context.Context, key string, body io.ReadSeeker) error
	// swap stores data if the object has the given version, or is absent for "". Otherwise it gives errConflict.
	swap(ctx context.Context, key string, data []byte, version string) error
	delete(ctx context.Context, key string) error
}

// object is a stored file, named by its whole key. Its version changes whenever its content does.
type object struct {
	File
	version string
}

// stores holds, for each URL scheme, how to reach a bucket and the variables that choose the server.
var stores = map[string]struct {
	connect   func(ctx context.Context, name string) (bucket, error)
	variables []string
}{
	"gs": {connectGCS, []string{"STORAGE_EMULATOR_HOST"}},
	"s3": {connectS3, []string{"AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"}},
}

var (
	buckets    sync.Map // A process keeps one client, with its connections and credentials, for each bucket.
	bucketName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{1,221}$`)
)

type remoteFolder struct {
	bucket bucket
	root   string // scheme://bucket
	prefix string
}

func openRemote(ctx context.Context, url string) (Folder, error) {
	scheme, rest, _ := strings.Cut(url, "://")
	name, prefix, _ := strings.Cut(rest, "/")
	store, known := stores[scheme]
	if !known {
		return nil, fmt.Errorf("%s: unsupported URL scheme: give a local folder, gs://BUCKET/FOLDER or s3://BUCKET/FOLDER", url)
	}
	if !bucketName.MatchString(name) {
		return nil, fmt.Errorf("%s: %q is not a bucket name: write %s://BUCKET/FOLDER", url, name, scheme)
	}
	root := scheme + "://" + name
	id := root
	for _, variable := range store.variables {
		id += " " + os.Getenv(variable)
	}
	client, connected := buckets.Load(id)
	if !connected {
		fresh, err := store.connect(context.WithoutCancel(ctx), name)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", url, err)
		}
		client, _ = buckets.LoadOrStore(id, fresh)
	}
	return remoteFolder{bucket: client.(bucket), root: root, prefix: prefix}, nil
}

func (f remoteFolder) URL() string { return f.url("") }

func (f remoteFolder) key(name string) string { return path.Join("/", f.prefix, name)[1:] }

func (f remoteFolder) url(name string) string {
	return strings.TrimSuffix(f.root+"/"+f.key(name), "/")
}

func (f remoteFolder) ReadFile(ctx context.Context, name string) ([]byte, error) {
	data, _, err := f.read(ctx, name)
	return data, err
}

func (f remoteFolder) read(ctx context.Context, name string) (data []byte, version string, err error) {
	version, err = f.download(ctx, name, func(body io.Reader) (err error) {
		data, err = io.ReadAll(body)
		return err
	})
	if err != nil {
		return nil, "", err
	}
	return data, version, nil
}

// download calls consume with the whole object, from its start again if the transfer breaks.
func (f remoteFolder) download(ctx context.Context, name string, consume func(io.Reader) error) (version string, err error) {
	err = request(ctx, "read", f.url(name), func(ctx context.Context, alive func()) error {
		body, found, err := f.bucket.get(ctx, f.key(name))
		if err != nil {
			return err
		}
		defer body.Close()
		version = found
		return consume(watchedReader{body, alive})
	})
	return version, err
}

func (f remoteFolder) Stat(ctx context.Context, name string) (File, error) {
	found, err := f.stat(ctx, name)
	found.Name = name
	return found.File, err
}

func (f remoteFolder) stat(ctx context.Context, name string) (found object, err error) {
	err = request(ctx, "stat", f.url(name), func(ctx context.Context, _ func()) error {
		if f.key(name) == "" {
			return fs.ErrNotExist
		}
		found, err = f.bucket.stat(ctx, f.key(name))
		return err
	})
	return found, err
}

func (f remoteFolder) List(ctx context.Context, dir string) ([]File, error) {
	asFolder := func(name string) string { return strings.TrimPrefix(f.key(name)+"/", "/") }
	top := asFolder("")
	var files []File
	err := request(ctx, "list", f.url(dir), func(ctx context.Context, alive func()) error {
		files = nil
		return f.bucket.list(ctx, asFolder(dir), func(found object) {
			alive()
			// Consoles and Hadoop mark a folder with an empty object whose key ends in a slash.
			if !strings.HasSuffix(found.Name, "/") && path.Base(found.Name) != LockName {
				found.Name = strings.TrimPrefix(found.Name, top)
				files = append(files, found.File)
			}
		})
	})
	slices.SortFunc(files, func(a, b File) int { return strings.Compare(a.Name, b.Name) })
	return files, err
}

func (f remoteFolder) Write(ctx context.Context, name string, fill func(io.Writer) error) error {
	return f.Stage(ctx, name, func(path string) error { return createFile(path, fill) })
}

// Stage uploads from a finished local file, so that a broken upload can start again.
func (f remoteFolder) Stage(ctx context.Context, name string, fill func(path string) error) error {
	local, release, err := scratchFile(ctx)
	if err != nil {
		return err
	}
	defer release()
	if err := fill(local); err != nil {
		return err
	}
	return request(ctx, "write", f.url(name), func(ctx context.Context, alive func()) error {
		file, err := os.Open(local)
		if err != nil {
			return err
		}
		defer file.Close()
		return f.bucket.put(ctx, f.key(name), struct {
			io.Reader
			io.Seeker
		}{watchedReader{file, alive}, file})
	})
}

var errOutcomeUnknown = errors.New("the store's answer was lost, and the file has changed since: look at it before trying again")

func (f remoteFolder) Update(ctx context.Context, name string, change func([]byte) ([]byte, error)) error {
	return untilNoConflict(ctx, f.url(name), func() error {
		old, version, err := f.read(ctx, name)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		changed, err := change(old)
		if err != nil {
			return err
		}
		return f.swap(ctx, name, changed, version)
	})
}

// swap never lets one change apply twice: an attempt whose answer was lost may have worked, and then
// the next one conflicts with it.
func (f remoteFolder) swap(ctx context.Context, name string, data []byte, version string) error {
	mayHaveWorked := false
	err := request(ctx, "update", f.url(name), func(ctx context.Context, _ func()) error {
		err := f.bucket.swap(ctx, f.key(name), data, version)
		mayHaveWorked = mayHaveWorked || !errors.Is(err, errConflict) && !errors.Is(err, errThrottled)
		return err
	})
	if !errors.Is(err, errConflict) || !mayHaveWorked {
		return err
	}
	current, _, err := f.read(ctx, name)
	if err == nil && !bytes.Equal(current, data) {
		return fmt.Errorf("update %s: %w", f.url(name), errOutcomeUnknown)
	}
	return err
}

func (f remoteFolder) Delete(ctx context.Context, name string) error {
	err := request(ctx, "delete", f.url(name), func(ctx context.Context, _ func()) error {
		return f.bucket.delete(ctx, f.key(name))
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
