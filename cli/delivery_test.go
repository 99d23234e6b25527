package cli

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/internal/blob/blobtest"
	"github.com/winnow-project/winnow/internal/testenv"
)

// deliveringProject returns a function that runs a day for some members with the real command, and returns its output.
func deliveringProject(t *testing.T, destination string) func(day, members string, env ...string) (string, error) {
	dir := testenv.WriteFiles(t, map[string]string{
		"templates/t.sql": "SELECT id AS xxid FROM users",
		"winnow.yaml":     "sources: {users: {path: users.csv}}\ntags: {t: {template: t}}\ndeliveries: {crm: {audience: t, send: changes, " + destination + "}}",
	})
	return func(day, members string, env ...string) (string, error) {
		if err := os.WriteFile(filepath.Join(dir, "users.csv"), []byte("id\n"+strings.ReplaceAll(members, " ", "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
		cmd := exec.CommandContext(t.Context(), "winnow", "audience", "run", "--date", day)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
		output, err := cmd.CombinedOutput()
		return string(output), err
	}
}

func TestAWebhookOverHTTPS(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("SSL_CERT_FILE is not read on this system")
	}
	received := make(chan string, 10)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var batch struct{ Entered, Left []struct{ XXID string } }
		err := json.NewDecoder(r.Body).Decode(&batch)
		received <- fmt.Sprint(r.Header.Get("Authorization"), " ", batch, " ", err)
	}))
	server.EnableHTTP2, server.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	authority := filepath.Join(t.TempDir(), "authority.pem")
	if err := os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("CRM_TOKEN", "hush")
	run := deliveringProject(t, fmt.Sprintf("webhook: {url: %q, token_env: CRM_TOKEN, backoff: 1ms}", server.URL))

	output, err := run("2024-03-01", "1 2")
	if err == nil || !strings.Contains(output, "unknown authority") || strings.Contains(output, "attempts") || len(received) > 0 {
		t.Fatalf("a server that is not trusted got %d requests: %v\n%s", len(received), err, output)
	}
	for _, c := range [][3]string{{"2024-03-02", "1 2", "{[{1} {2}] []}"}, {"2024-03-03", "2 3", "{[{3}] [{1}]}"}} {
		if output, err := run(c[0], c[1], "SSL_CERT_FILE="+authority); err != nil || len(received) != 1 {
			t.Fatalf("%d requests: %v\n%s", len(received), err, output)
		}
		if got, want := <-received, "Bearer hush "+c[2]+" <nil>"; got != want {
			t.Errorf("the webhook got %s, want %s", got, want)
		}
	}
}

func TestDeliveriesToBuckets(t *testing.T) {
	for name, open := range map[string]func(testing.TB) string{"gs": blobtest.GCS, "s3": blobtest.S3} {
		t.Run(name, func(t *testing.T) {
			url := blob.Join(open(t), "lists")
			destination := "format: csv, folder: " + url
			here, elsewhere := deliveringProject(t, destination), deliveringProject(t, destination)
			bucket, err := blob.Open(t.Context(), blob.Join(url, "crm"))
			if err != nil {
				t.Fatal(err)
			}
			read := func(name string) []byte {
				data, err := bucket.ReadFile(t.Context(), name)
				if err != nil {
					t.Fatal(err)
				}
				return data
			}
			for i, c := range []struct {
				run           func(string, string, ...string) (string, error)
				members, want string
			}{
				{here, "1 2", "[xxid 1 2 xxid]"},
				{here, "2 3", "[xxid 3 xxid 1]"},
				{elsewhere, "3 4", "[xxid 4 xxid 2]"}, // A machine that has no ledger takes over.
				{here, "2 3", "[xxid 2 xxid 4]"},
			} {
				if output, err := c.run(fmt.Sprint("2024-03-0", i+1), c.members); err != nil {
					t.Fatalf("%v\n%s", err, output)
				}
				var latest struct {
					Sequence int
					Files    map[string]struct{ Path string }
				}
				if err := json.Unmarshal(read("latest.json"), &latest); err != nil {
					t.Fatal(err)
				}
				got := fmt.Sprint(strings.Fields(string(read(latest.Files["entered"].Path)) + string(read(latest.Files["left"].Path))))
				if got != c.want || latest.Sequence != i+1 {
					t.Errorf("day %d has the sequence %d and the lists %s, want %s", i+1, latest.Sequence, got, c.want)
				}
			}
		})
	}
}
