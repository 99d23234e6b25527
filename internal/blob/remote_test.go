package blob_test

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/internal/blob/blobtest"
)

// fault handles a request on its way to the store.
type fault func(w http.ResponseWriter, r *http.Request, store http.Handler)

// throughProxy opens root behind a proxy that hands every request to handle.
func throughProxy(t *testing.T, root, variable string, handle fault) blob.Folder {
	target, err := url.Parse(os.Getenv(variable))
	succeed(t, err)
	store := httputil.NewSingleHostReverseProxy(target)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, store) }))
	t.Cleanup(proxy.Close)
	blobtest.UseServer(t, variable, proxy.URL)
	return openFolder(t, blob.Join(root, t.Name()))
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one that says %q", err, part)
		}
	}
}

func TestFaultsOfCloudStorage(t *testing.T) { testFaults(t, blobtest.GCS(t), blobtest.GCSVariable) }

func TestFaultsOfS3(t *testing.T) {
	root := blobtest.S3(t)
	testFaults(t, root, blobtest.S3Variable)
	t.Run("conditions ignored", func(t *testing.T) {
		folder := throughProxy(t, root, blobtest.S3Variable, func(w http.ResponseWriter, r *http.Request, store http.Handler) {
			if r.Method != http.MethodPut {
				store.ServeHTTP(w, r)
			}
		})
		wantError(t, appendByte(t.Context(), folder, 'a'), "ignores conditional writes")
	})
	t.Run("upload altered on its way", func(t *testing.T) {
		var altered atomic.Bool
		folder := throughProxy(t, root, blobtest.S3Variable, func(w http.ResponseWriter, r *http.Request, store http.Handler) {
			if !altered.Swap(true) {
				r.Body = io.NopCloser(strings.NewReader("wrong"))
			}
			store.ServeHTTP(w, r)
		})
		succeed(t, blob.WriteFile(t.Context(), folder, "file", []byte("right")))
		wantContent(t, folder, "file", []byte("right"))
	})
	t.Run("wrong region", func(t *testing.T) {
		folder := throughProxy(t, root, blobtest.S3Variable, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			w.Header().Set("X-Amz-Bucket-Region", "eu-west-2")
			w.WriteHeader(http.StatusMovedPermanently)
		})
		_, err := folder.Stat(t.Context(), "file")
		wantError(t, err, "AWS_REGION=eu-west-2")
	})
}

func testFaults(t *testing.T, root, variable string) {
	t.Run("outages and broken transfers", func(t *testing.T) {
		var requests atomic.Int64
		folder := throughProxy(t, root, variable, func(w http.ResponseWriter, r *http.Request, store http.Handler) {
			switch requests.Add(1) % 3 {
			case 1:
				w.WriteHeader(http.StatusServiceUnavailable)
			case 2:
				sendHalf(w, r, store)
			default:
				store.ServeHTTP(w, r)
			}
		})
		content := bytes.Repeat([]byte("0123456789"), 50_000)
		succeed(t, blob.WriteFile(t.Context(), folder, "file", content))
		wantContent(t, folder, "file", content)
		wantNames(t, folder, "", "file")
	})
	t.Run("lost answer", func(t *testing.T) {
		var lose atomic.Bool
		folder := throughProxy(t, root, variable, func(w http.ResponseWriter, r *http.Request, store http.Handler) {
			if r.Method != http.MethodGet && lose.Swap(false) {
				store.ServeHTTP(httptest.NewRecorder(), r)
				w.WriteHeader(http.StatusBadGateway)
				return
			}
			store.ServeHTTP(w, r)
		})
		succeed(t, appendByte(t.Context(), folder, 'a'))
		lose.Store(true)
		succeed(t, appendByte(t.Context(), folder, 'b'))
		wantContent(t, folder, "log", []byte("ab"))
	})
	t.Run("denied", func(t *testing.T) {
		var requests atomic.Int64
		folder := throughProxy(t, root, variable, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			requests.Add(1)
			w.WriteHeader(http.StatusForbidden)
		})
		_, err := folder.ReadFile(t.Context(), "file")
		wantError(t, err, blob.Join(folder.URL(), "file"), "permission denied", "credentials")
		if requests.Load() != 1 {
			t.Errorf("a refusal was asked for %d times", requests.Load())
		}
	})
	t.Run("no bucket", func(t *testing.T) {
		_, err := openFolder(t, root+"-absent").List(t.Context(), "")
		wantError(t, err, root+"-absent", "bucket does not exist")
	})
}

func sendHalf(w http.ResponseWriter, r *http.Request, store http.Handler) {
	answer := httptest.NewRecorder()
	store.ServeHTTP(answer, r)
	maps.Copy(w.Header(), answer.Header())
	w.WriteHeader(answer.Code)
	_, _ = w.Write(answer.Body.Bytes()[:answer.Body.Len()/2])
	_ = http.NewResponseController(w).Flush()
	panic(http.ErrAbortHandler)
}

func TestDownloadCache(t *testing.T) {
	const fileBytes, room = 100_000, 3
	var downloads atomic.Int64
	folder := throughProxy(t, blobtest.GCS(t), blobtest.GCSVariable, func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		if r.URL.Query().Get("alt") == "media" {
			downloads.Add(1)
		}
		store.ServeHTTP(w, r)
	})
	t.Setenv(blob.CacheLimitVariable, strconv.Itoa(room*fileBytes))
	fetch := func(name string) (string, func()) {
		path, release, err := folder.LocalPath(t.Context(), name)
		if err != nil {
			t.Error(err)
		}
		return path, release
	}
	for i := range 10 {
		succeed(t, blob.WriteFile(t.Context(), folder, strconv.Itoa(i), make([]byte, fileBytes)))
	}

	var readers sync.WaitGroup
	for range 5 {
		readers.Go(func() {
			_, release := fetch("0")
			release()
		})
	}
	readers.Wait()
	if downloads.Load() != 1 {
		t.Errorf("five readers of one file downloaded it %d times", downloads.Load())
	}

	held, release := fetch("0")
	defer release()
	for i := range 10 {
		_, release := fetch(strconv.Itoa(i))
		release()
	}
	if _, err := os.Stat(held); err != nil {
		t.Errorf("a file in use was evicted: %v", err)
	}
	kept, err := filepath.Glob(filepath.Join(os.Getenv(blob.CacheDirVariable), "*", "*-*"))
	if err != nil || len(kept) != room {
		t.Errorf("the cache holds %q (%v), want %d entries", kept, err, room)
	}
}

func TestBadURLs(t *testing.T) {
	for url, want := range map[string]string{"ftp://host/x": "unsupported URL scheme", "gs://": "not a bucket name", "s3:///x": "not a bucket name"} {
		_, err := blob.Open(t.Context(), url)
		wantError(t, err, url, want)
		if errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s passes for an empty folder", url)
		}
	}
}
