package clustertest

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

const (
	insideVariable = "WINNOW_CLUSTER_NAMESPACE"
	poolAddress    = "localhost:50000"
)

// TestPool runs in a network namespace of its own, as a pod does, since a pool listens on a fixed port of every interface.
func TestPool(t *testing.T) {
	if os.Getenv(binaryVariable) == "" {
		t.Skip("run `make test-cluster`")
	}
	if os.Getenv(insideVariable) == "" {
		runInNamespace(t)
		return
	}
	local := newProject(t, t.TempDir(), "")
	local.run(local.indexBuild("direct")...)
	local.run(audienceRun("direct")...)
	temporary := startPool(t)
	for _, name := range []string{"flink", "spark"} {
		t.Run(name, func(t *testing.T) {
			s, storage := suite{engine: startEngine(t, name), index: local.index(), members: local.members()}, t.TempDir()
			settings := []string{"pool: " + poolAddress, fmt.Sprintf("shared: [%q]", storage)}
			p := newProject(t, storage, s.loopbackSettings(append(settings, severalProcesses)...))
			if notices := s.wantLocalIndex(p); !strings.Contains(notices, "worker processes 2") {
				t.Errorf("the build did not have two workers:\n%s", notices)
			}
			s.wantLocalMembers(newProject(t, filepath.Join(storage, "audiences"), s.loopbackSettings(settings...)))

			unfit, err := exec.LookPath("false")
			succeed(t, err)
			storage = filepath.Join(storage, "unfit")
			p = newProject(t, storage, s.loopbackSettings(append(settings, "worker_binary: "+unfit)...))
			p.wantFailure(p.start(p.indexBuild(name)...), "does not run in the worker pool")
			p.wantUnpublished("index")
			eventually(t, "the workers and their files are gone", func() bool {
				left, err := os.ReadDir(temporary)
				return err == nil && len(left) == 0
			})
		})
	}
}

func runInNamespace(t *testing.T) {
	namespace := []string{"--net", "--map-root-user", "sh", "-c", `ip link set lo up && exec "$@"`, "sh"}
	if said, err := exec.Command("unshare", append(namespace, "true")...).CombinedOutput(); err != nil {
		t.Skipf("this machine allows no network namespace: %v: %s", err, said)
	}
	for _, name := range []string{"flink", "spark"} { // Nothing can be fetched inside.
		if said, err := exec.Command("../../scripts/cluster", name, "install").CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, said)
		}
	}
	inside := exec.Command("unshare", append(namespace, os.Args[0], "-test.run=^TestPool$", "-test.v", "-test.timeout=15m")...)
	inside.Env = append(os.Environ(), insideVariable+"=1")
	said, err := inside.CombinedOutput()
	if t.Logf("%s", said); err != nil {
		t.Fatal(err)
	}
}

// startPool starts the image's entry point as a pool, and returns its temporary folder.
func startPool(t *testing.T) (temporary string) {
	bin := filepath.Join(t.TempDir(), "winnow", "bin")
	entrypoint, err := os.ReadFile("../../scripts/image/entrypoint")
	succeed(t, err)
	succeed(t, os.MkdirAll(bin, 0o755))
	succeed(t, os.WriteFile(filepath.Join(bin, "entrypoint"), entrypoint, 0o755))
	succeed(t, os.Symlink(os.Getenv(binaryVariable), filepath.Join(bin, "winnow")))

	var said bytes.Buffer
	temporary = t.TempDir()
	pool := exec.Command(filepath.Join(bin, "entrypoint"), "--worker_pool")
	pool.Env, pool.Stderr = append(os.Environ(), "TMPDIR="+temporary), &said
	succeed(t, pool.Start())
	t.Cleanup(func() {
		succeed(t, pool.Process.Signal(syscall.SIGTERM))
		if err := pool.Wait(); err != nil || t.Failed() {
			t.Errorf("the pool ended with %v, and said: %s", err, strings.TrimSpace(said.String()))
		}
	})
	eventually(t, "the pool listens", func() bool {
		connection, err := net.Dial("tcp", poolAddress)
		return err == nil && connection.Close() == nil
	})
	return temporary
}
