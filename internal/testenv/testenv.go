// Package testenv gives tests their real data and free ports, and keeps their cloud clients on loopback.
package testenv

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"testing"
)

// DataVariable names the folder of real data sets.
const DataVariable = "WINNOW_TESTDATA"

// Data returns a path inside the real data folder, and skips the test if there is none.
func Data(t testing.TB, path ...string) string {
	t.Helper()
	root := os.Getenv(DataVariable)
	if root == "" {
		t.Skip(DataVariable + " is not set")
	}
	return filepath.Join(append([]string{root}, path...)...)
}

// Loopback is the environment that stops cloud clients from asking a metadata address for credentials.
var Loopback = map[string]string{
	"GCE_METADATA_HOST":            "127.0.0.1:9",
	"GOOGLE_CLOUD_UNIVERSE_DOMAIN": "googleapis.com",
	"AWS_EC2_METADATA_DISABLED":    "true",
	"AWS_ACCESS_KEY_ID":            "dummy",
	"AWS_SECRET_ACCESS_KEY":        "dummy",
}

// WriteFiles creates a temporary folder that holds files, given by slash-separated name.
func WriteFiles(t testing.TB, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, filepath.FromSlash(name))
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// FreeAddresses returns n different loopback addresses that nothing listens on.
func FreeAddresses(n int) (addresses []string, err error) {
	for range n {
		listener, listenErr := net.Listen("tcp", "127.0.0.1:0")
		if listenErr != nil {
			return nil, listenErr
		}
		defer func() { err = errors.Join(err, listener.Close()) }()
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses, nil
}

// FreePorts returns the ports of FreeAddresses, or fails the test.
func FreePorts(t testing.TB, n int) (ports []int) {
	t.Helper()
	addresses, err := FreeAddresses(n)
	if err != nil {
		t.Fatal(err)
	}
	for _, address := range addresses {
		ports = append(ports, int(netip.MustParseAddrPort(address).Port()))
	}
	return ports
}
