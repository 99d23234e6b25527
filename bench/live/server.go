package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/winnow-project/winnow/bench/internal/measure"
)

// server is a running `winnow serve`.
type server struct {
	project, url, token string
	process             *exec.Cmd
	client              *http.Client
	// header is added to every request.
	header http.Header
}

func startServer(project string) (*server, error) {
	token, err := winnow(context.Background(), project, "serve", "token", "--write").Output()
	if err != nil {
		return nil, err
	}
	return connect(project, strings.TrimSpace(string(token)), winnow(context.Background(), project, "serve", "--listen", "127.0.0.1:0", "--json"))
}

// connect starts a server that prints its URL as JSON.
func connect(project, token string, process *exec.Cmd) (*server, error) {
	output, err := process.StdoutPipe()
	if err == nil {
		err = process.Start()
	}
	if err != nil {
		return nil, err
	}
	var ready struct{ URL string }
	if err := json.NewDecoder(output).Decode(&ready); err != nil {
		return nil, errors.Join(fmt.Errorf("the server did not start: %w", err), process.Process.Kill(), process.Wait())
	}
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 256}, Timeout: time.Minute}
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &server{project: project, url: ready.URL, token: token, process: process, client: client}, nil
}

func (s *server) stop() error {
	s.client.CloseIdleConnections()
	return errors.Join(s.process.Process.Signal(syscall.SIGTERM), s.process.Wait())
}

// call returns the body of an answer that is no error.
func (s *server) call(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, s.url+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+s.token)
	if path == "/sign-in" {
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	maps.Copy(request.Header, s.header)
	response, err := s.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusBadRequest {
		err = fmt.Errorf("%s %s: %s: %s", method, path, response.Status, answer)
	}
	return answer, err
}

func (s *server) get(ctx context.Context, path string, answer any) error {
	body, err := s.call(ctx, http.MethodGet, path, nil)
	if err != nil {
		return err
	}
	return json.Unmarshal(body, answer)
}

// footprint is what the server takes up at one moment.
type footprint struct {
	// own is resident memory apart from mapped files, which the kernel can drop.
	own, resident, disk int64
	cpu                 time.Duration
	documents, shards   int
}

func (s *server) footprint(ctx context.Context) (f footprint, err error) {
	var status struct {
		Indexes  []struct{ Documents, Shards int }
		Problems map[string]string
	}
	if err := s.get(ctx, "/v1/status", &status); err != nil {
		return f, err
	}
	if len(status.Problems) > 0 {
		return f, fmt.Errorf("the server reports %v", status.Problems)
	}
	f.documents, f.shards = status.Indexes[0].Documents, status.Indexes[0].Shards

	metrics, err := s.call(ctx, http.MethodGet, "/metrics", nil)
	if err != nil {
		return f, err
	}
	f.cpu = time.Duration(numberAfter(metrics, "\nprocess_cpu_seconds_total") * float64(time.Second))
	memory, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.process.Process.Pid))
	if err != nil {
		return f, err
	}
	f.own, f.resident = int64(numberAfter(memory, "RssAnon:"))<<10, int64(numberAfter(memory, "VmRSS:"))<<10
	for {
		if f.disk, err = measure.FolderSize(s.project); !errors.Is(err, fs.ErrNotExist) { // Files come and go.
			return f, err
		}
	}
}

// numberAfter is 0 if text has no such label.
func numberAfter(text []byte, label string) (number float64) {
	_, rest, _ := strings.Cut(string(text), label)
	for word := range strings.FieldsSeq(rest) {
		number, _ = strconv.ParseFloat(word, 64)
		break
	}
	return number
}
