// Package blobtest starts object stores on loopback, and points this process and its children at them.
package blobtest

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/fsouza/fake-gcs-server/fakestorage"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/internal/testenv"
)

const (
	bucket = "winnow-test"

	// GCSVariable and S3Variable hold the URLs of the stores' servers.
	GCSVariable = "STORAGE_EMULATOR_HOST"
	S3Variable  = "AWS_ENDPOINT_URL_S3"

	startLimit = 5 * time.Minute
)

// UseServer sends the requests for one kind of store to the server at url, with an empty download
// cache and a metadata server that knows nothing.
func UseServer(t testing.TB, variable, url string) {
	for name, value := range testenv.Loopback {
		t.Setenv(name, value)
	}
	metadata := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(metadata.Close)
	t.Setenv("GCE_METADATA_HOST", metadata.Listener.Addr().String())
	t.Setenv(blob.CacheDirVariable, t.TempDir())
	t.Setenv(variable, url)
}

// GCS starts fake-gcs-server and returns the gs:// URL of an empty bucket.
func GCS(t testing.TB) string {
	t.Helper()
	server, err := fakestorage.NewServerWithOptions(fakestorage.Options{Scheme: "http", Host: "127.0.0.1", Port: uint16(testenv.FreePorts(t, 1)[0])})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Stop)
	server.CreateBucketWithOpts(fakestorage.CreateBucketOpts{Name: bucket})
	UseServer(t, GCSVariable, server.URL())
	return "gs://" + bucket
}

// S3 starts SeaweedFS and returns the s3:// URL of an empty bucket. It skips the test unless
// scripts/install-tool seaweedfs has run.
func S3(t testing.TB) string {
	t.Helper()
	home, _ := os.UserHomeDir()
	weed := filepath.Join(cmp.Or(os.Getenv("WINNOW_CACHE"), filepath.Join(home, ".cache", "winnow")), "seaweedfs", "bin", "weed")
	if _, err := os.Stat(weed); err != nil {
		t.Skip("SeaweedFS is not installed: run scripts/install-tool seaweedfs")
	}
	dir, ports := t.TempDir(), testenv.FreePorts(t, 8)
	server := exec.Command(weed, "-logtostderr", "server", "-dir="+dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1",
		"-s3", "-s3.port.iceberg=0", "-master.telemetry=false", "-master.raftHashicorp", "-master.electionTimeout=500ms",
		"-master.volumeSizeLimitMB=256", "-volume.max=100", "-volume.minFreeSpace=0",
		"-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock")
	for i, part := range []string{"s3", "master", "volume", "filer"} {
		server.Args = append(server.Args, fmt.Sprintf("-%s.port=%d", part, ports[2*i]), fmt.Sprintf("-%s.port.grpc=%d", part, ports[2*i+1]))
	}
	endpoint := "http://127.0.0.1:" + strconv.Itoa(ports[0])
	UseServer(t, S3Variable, endpoint) // SeaweedFS takes the keys that it accepts from the same environment.
	log, err := os.Create(filepath.Join(dir, "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	server.Dir, server.Stderr = dir, log
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	running, stopped := context.WithTimeout(t.Context(), startLimit)
	exited := make(chan struct{})
	go func() {
		_ = server.Wait()
		stopped()
		close(exited)
	}()
	t.Cleanup(func() {
		_ = server.Process.Kill()
		<-exited
		for _, port := range ports { // SeaweedFS puts these in /tmp whatever it is told.
			sockets, _ := filepath.Glob(fmt.Sprintf("/tmp/seaweedfs-*-%d.sock", port))
			for _, socket := range sockets {
				_ = os.Remove(socket)
			}
		}
	})
	if err := createBucket(running, endpoint); err != nil {
		said, _ := os.ReadFile(log.Name())
		t.Fatalf("SeaweedFS did not start: %v\n%s", err, said)
	}
	return "s3://" + bucket
}

func createBucket(ctx context.Context, endpoint string) error {
	keys := credentials.NewStaticCredentialsProvider(os.Getenv("AWS_ACCESS_KEY_ID"), os.Getenv("AWS_SECRET_ACCESS_KEY"), "")
	client := s3.New(s3.Options{BaseEndpoint: &endpoint, UsePathStyle: true, Region: "us-east-1", Credentials: keys, Retryer: aws.NopRetryer{}})
	for {
		_, err := client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: aws.String(bucket)})
		if err == nil || ctx.Err() != nil {
			return err
		}
		time.Sleep(100 * time.Millisecond)
	}
}
