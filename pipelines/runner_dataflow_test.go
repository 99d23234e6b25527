package pipelines

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
	dataflow "google.golang.org/api/dataflow/v1b3"
	"google.golang.org/protobuf/proto"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/internal/blob/blobtest"
	"github.com/winnow-project/winnow/progress"
	"github.com/winnow-project/winnow/schema/config"
)

// mockDataflow stands in for Dataflow's API and for the metadata server that grants tokens. It runs nothing.
type mockDataflow struct {
	progress.Discard
	// states are the answers to successive polls; the last repeats, and "outage" is a server error.
	states   []string
	messages []string
	refusal  string
	onPoll   func()

	mutex     sync.Mutex
	submitted dataflow.Job
	updated   dataflow.Job
	notices   []string
}

func (m *mockDataflow) Notice(format string, args ...any) {
	m.notices = append(m.notices, fmt.Sprintf(format, args...))
}

func (m *mockDataflow) handler(t *testing.T) http.Handler {
	const jobs = "/v1b3/projects/shop/locations/europe-west1/jobs"
	mux := http.NewServeMux()
	route := func(pattern string, answer func(*http.Request) (int, any)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			m.mutex.Lock()
			defer m.mutex.Unlock()
			if strings.Contains(pattern, jobs) && r.Header.Get("Authorization") != "Bearer granted" {
				t.Errorf("%s came without the token", pattern)
			}
			status, body := answer(r)
			w.WriteHeader(status)
			_ = json.NewEncoder(w).Encode(body)
		})
	}
	receive := func(r *http.Request, job *dataflow.Job) (int, any) {
		if err := json.NewDecoder(r.Body).Decode(job); err != nil {
			t.Error(err)
		}
		return http.StatusOK, dataflow.Job{Id: "job-1"}
	}
	route("GET /computeMetadata/v1/instance/service-accounts/default/token", func(*http.Request) (int, any) {
		return http.StatusOK, map[string]any{"access_token": "granted", "token_type": "Bearer", "expires_in": 3600}
	})
	route("POST "+jobs, func(r *http.Request) (int, any) {
		if m.refusal != "" {
			return http.StatusForbidden, map[string]any{"error": map[string]any{"code": http.StatusForbidden, "message": m.refusal}}
		}
		return receive(r, &m.submitted)
	})
	route("PUT "+jobs+"/job-1", func(r *http.Request) (int, any) { return receive(r, &m.updated) })
	route("GET "+jobs+"/job-1", func(*http.Request) (int, any) {
		if m.onPoll != nil {
			m.onPoll()
		}
		state := m.states[0]
		if len(m.states) > 1 {
			m.states = m.states[1:]
		}
		if state == "outage" {
			return http.StatusServiceUnavailable, nil
		}
		return http.StatusOK, dataflow.Job{CurrentState: "JOB_STATE_" + state}
	})
	route("GET "+jobs+"/job-1/messages", func(*http.Request) (int, any) {
		var page dataflow.ListJobMessagesResponse
		for _, text := range m.messages {
			page.JobMessages = append(page.JobMessages, &dataflow.JobMessage{MessageText: text})
		}
		return http.StatusOK, page
	})
	route("GET "+jobs+"/job-1/metrics", func(*http.Request) (int, any) {
		name := &dataflow.MetricStructuredName{Name: "rows", Context: map[string]string{"namespace": "winnow", "step": "e1", "tentative": "true"}}
		return http.StatusOK, dataflow.JobMetrics{Metrics: []*dataflow.MetricUpdate{{Name: name, Scalar: 1234}}}
	})
	return mux
}

// run submits a job that writes to bucket/out, with a small Linux executable as its worker binary.
func (m *mockDataflow) run(ctx context.Context, t *testing.T, bucket string) error {
	server := httptest.NewServer(m.handler(t))
	defer server.Close()
	t.Setenv("GCE_METADATA_HOST", server.Listener.Addr().String())
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", "")
	t.Setenv("HOME", t.TempDir())
	settings := config.Dataflow{
		Project: "shop", Region: "europe-west1", Staging: bucket + "/staging", Image: "registry.example/winnow:1",
		WorkerBinary: "/bin/sh", MachineType: "n2-standard-8", Endpoint: server.URL,
	}
	return Run(ctx, Runner{Name: "dataflow", Workers: 5, Settings: config.Runners{Dataflow: settings}, Report: m}, tinyGraph, bucket+"/out")
}

func readObject(t *testing.T, url string) []byte {
	t.Helper()
	object, err := blob.Open(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	data, err := object.ReadFile(t.Context(), "")
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestDataflowSubmission(t *testing.T) {
	mock := &mockDataflow{states: []string{"PENDING", "outage", "DONE"}}
	if err := mock.run(t.Context(), t, blobtest.GCS(t)); err != nil {
		t.Fatal(err)
	}
	pool := mock.submitted.Environment.WorkerPools[0]
	if pool.NumWorkers != 5 || pool.MachineType != "n2-standard-8" || pool.SdkHarnessContainerImages[0].ContainerImage != "registry.example/winnow:1" {
		t.Errorf("the job's workers are %+v", pool)
	}
	worker := pool.Packages[0]
	if hash := fmt.Sprintf("%x", sha256.Sum256(readObject(t, worker.Location))); hash != worker.Sha256 {
		t.Errorf("the staged binary has hash %s, and the job says %s", hash, worker.Sha256)
	}

	var options struct {
		Options struct{ PipelineURL string }
		Go      struct{ Options map[string]string } `json:"beam:option:go_options:v1"`
	}
	if err := json.Unmarshal(mock.submitted.Environment.SdkPipelineOptions, &options); err != nil {
		t.Fatal(err)
	}
	var model pipepb.Pipeline
	if err := proto.Unmarshal(readObject(t, options.Options.PipelineURL), &model); err != nil || !strings.Contains(model.String(), worker.Location) {
		t.Errorf("the staged graph does not refer to the worker binary (%v)", err)
	}
	if ticket := options.Go.Options[ticketOption]; !strings.HasSuffix(ticket, "/out/"+ticketDir+"/"+mock.submitted.Name) {
		t.Errorf("the workers' ticket is %q", ticket)
	}
	if !slices.Contains(mock.notices, "  rows: 1,234") {
		t.Errorf("the row count is not among %q", mock.notices)
	}
}

func TestDataflowFailures(t *testing.T) {
	const cause = "videos.sst is cut short"
	bucket := blobtest.GCS(t)
	buried := fmt.Sprintf("generic::unknown: process bundle failed\n\tcaused by:\n[winnow-error %x] %s", cause, cause)
	for want, mock := range map[string]*mockDataflow{
		cause: {states: []string{"FAILED"}, messages: []string{buried, "Workflow failed."}},
		"dataflow job job-1 failed: Quota exceeded;": {states: []string{"FAILED"}, messages: []string{"java.io.IOException: Quota exceeded\nat length"}},
		"dataflow job job-1 was stopped by someone":  {states: []string{"CANCELLING", "CANCELLED"}},
		"HTTP 403: The API is not enabled":           {refusal: "The API is not enabled"},
	} {
		err := mock.run(t.Context(), t, bucket)
		if wantMessage(t, err, want); strings.Contains(fmt.Sprint(err), "\n") {
			t.Errorf("%q is more than one line", err)
		}
	}
	wantMessage(t, new(mockDataflow).run(t.Context(), t, bucket+"-absent"), "bucket does not exist")
}

func TestDataflowCancellation(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	mock := &mockDataflow{states: []string{"RUNNING"}, onPoll: interrupt}
	if err := mock.run(ctx, t, blobtest.GCS(t)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the interruption", err)
	}
	if mock.updated.RequestedState != "JOB_STATE_CANCELLED" {
		t.Errorf("Dataflow was asked for state %q", mock.updated.RequestedState)
	}
}
