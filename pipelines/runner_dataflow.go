package pipelines

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/graphx"
	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/dataflow/dataflowlib"
	dataflow "google.golang.org/api/dataflow/v1b3"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"
	"google.golang.org/protobuf/proto"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/internal/retry"
	"github.com/winnow-project/winnow/schema/config"
)

const (
	firstPoll   = 100 * time.Millisecond
	slowestPoll = 10 * time.Second
	// outageLimit is how long Dataflow's API may fail before a running job is given up.
	outageLimit = 10 * time.Minute
)

// dataflowService runs pipelines on Google Cloud Dataflow.
type dataflowService struct {
	Runner
	settings config.Dataflow
}

func (d dataflowService) section() config.Path { return config.Key("runners", "dataflow") }

// armMachine matches Compute Engine's machine types with an Arm processor, such as t2a-standard-4 and c4a-highmem-8.
var armMachine = regexp.MustCompile(`^([a-z]\d+a|a4x)-`)

func (d dataflowService) workerBinary() (string, error) {
	processor := "amd64"
	if armMachine.MatchString(d.settings.MachineType) {
		processor = "arm64"
	}
	return workerBinary(d.section(), d.settings.WorkerBinary, processor, "choose another machine_type")
}

// check names everything that is missing at once.
func (d dataflowService) check(urls []string) error {
	var problems []error
	for _, required := range []struct{ key, value, meaning string }{
		{"project", d.settings.Project, "the Google Cloud project's id"},
		{"region", d.settings.Region, "a region such as europe-west1"},
		{"staging", d.settings.Staging, "a gs:// folder for the job's own files"},
		{"image", d.settings.Image, "the image built from Winnow's Dockerfile, in a registry that the project can read"},
	} {
		if required.value == "" {
			problems = append(problems, d.section().Errorf("%s is missing: set it to %s", required.key, required.meaning))
		}
	}
	if staging := d.settings.Staging; staging != "" && !strings.HasPrefix(staging, "gs://") {
		problems = append(problems, d.section().Key("staging").Errorf("%s is not a gs:// folder", staging))
	}
	if path, found := firstUnshared(urls, nil); found {
		problems = append(problems, fmt.Errorf("%s is a local path, which Dataflow's workers cannot see: use gs://", path))
	}
	_, err := d.workerBinary()
	return errors.Join(append(problems, err)...)
}

func (d dataflowService) run(ctx context.Context, pipeline *beam.Pipeline, urls []string) error {
	service, err := dataflow.NewService(context.WithoutCancel(ctx), option.WithEndpoint(d.settings.Endpoint))
	if err != nil {
		return fmt.Errorf("no credentials for Dataflow: set GOOGLE_APPLICATION_CREDENTIALS, or run `gcloud auth application-default login`: %w", err)
	}
	jobs := service.Projects.Locations.Jobs
	model, err := portableModel(ctx, pipeline, graphx.URNEnvDocker, &pipepb.DockerPayload{ContainerImage: d.settings.Image})
	if err != nil {
		return err
	}
	name := newJobName()
	workerOptions, revoke, err := issueTicket(ctx, name, urls)
	if err != nil {
		return err
	}
	defer revoke()
	job, err := d.stage(ctx, model, d.jobOptions(name, workerOptions))
	if err != nil {
		return fmt.Errorf("stage the job for Dataflow: %w", err)
	}

	submitting, cancel := uninterrupted(ctx)
	defer cancel()
	if job, err = jobs.Create(d.settings.Project, d.settings.Region, job).Context(submitting).Do(); err != nil {
		return fmt.Errorf("dataflow did not take job %s: %w", name, brief(err))
	}
	d.Report.Notice("dataflow: started job %s (%s) in %s, %s", job.Id, name, d.settings.Project, d.settings.Region)

	err = d.await(ctx, jobs, job.Id)
	last, cancel := uninterrupted(ctx)
	defer cancel()
	if ctx.Err() != nil {
		_, cancelErr := jobs.Update(d.settings.Project, d.settings.Region, job.Id, &dataflow.Job{RequestedState: "JOB_STATE_CANCELLED"}).Context(last).Do()
		d.reportCancellation(job.Id, brief(cancelErr))
	} else if err == nil {
		var updates []*dataflow.MetricUpdate // A finished job does not fail for want of its counters.
		if answer, err := jobs.GetMetrics(d.settings.Project, d.settings.Region, job.Id).Context(last).Do(); err == nil {
			updates = answer.Metrics
		}
		d.reportCounters(job.Id, model, dataflowlib.FromMetricUpdates(updates, model))
	}
	return err
}

func (d dataflowService) jobOptions(name string, forWorkers map[string]string) *dataflowlib.JobOptions {
	options := &dataflowlib.JobOptions{
		Name:                name,
		Experiments:         []string{"beam_fn_api", "use_runner_v2", "use_unified_worker", "use_portable_job_submission"},
		Options:             runtime.RawOptions{Options: forWorkers},
		Project:             d.settings.Project,
		Region:              d.settings.Region,
		TempLocation:        blob.Join(d.settings.Staging, "tmp"),
		ContainerImage:      d.settings.Image,
		MachineType:         d.settings.MachineType,
		DiskSizeGb:          d.settings.DiskGB,
		ServiceAccountEmail: d.settings.ServiceAccount,
		Subnetwork:          d.settings.Subnetwork,
		NoUsePublicIPs:      d.settings.PrivateIPs,
		Labels:              d.settings.Labels,
	}
	if d.Workers > 0 {
		// Autoscaling goes by what passes through the runner, and only descriptors do.
		options.NumWorkers, options.Algorithm = int64(d.Workers), "NONE"
	}
	return options
}

// stage uploads the worker binary and the graph, and returns the job that refers to them.
func (d dataflowService) stage(ctx context.Context, model *pipepb.Pipeline, options *dataflowlib.JobOptions) (*dataflow.Job, error) {
	staging, err := blob.Open(ctx, d.settings.Staging)
	if err != nil {
		return nil, err
	}
	var workerURL string
	if workerURL, options.WorkerHash, err = d.stageBinary(ctx, staging); err != nil {
		return nil, err
	}
	artifact, err := proto.Marshal(&pipepb.ArtifactUrlPayload{Url: workerURL, Sha256: options.WorkerHash})
	if err != nil {
		return nil, err
	}
	if err := graphx.UpdateDefaultEnvWorkerType(graphx.URNArtifactURLType, artifact, model); err != nil {
		return nil, err
	}
	graph, err := proto.Marshal(model)
	if err != nil {
		return nil, err
	}
	graphName := options.Name + "/model"
	if err := blob.WriteFile(ctx, staging, graphName, graph); err != nil {
		return nil, err
	}
	return dataflowlib.Translate(ctx, model, options, workerURL, blob.Join(staging.URL(), graphName), fmt.Sprintf("%x", sha256.Sum256(graph)))
}

// stageBinary uploads the worker binary under its hash, once for each build.
func (d dataflowService) stageBinary(ctx context.Context, staging blob.Folder) (url, hash string, err error) {
	path, err := d.workerBinary()
	if err != nil {
		return "", "", err
	}
	copyTo := func(w io.Writer) error {
		binary, err := os.Open(path)
		if err != nil {
			return err
		}
		defer binary.Close()
		_, err = io.Copy(w, binary)
		return err
	}
	digest := sha256.New()
	if err := copyTo(digest); err != nil {
		return "", "", err
	}
	hash = fmt.Sprintf("%x", digest.Sum(nil))
	name := hash + "/worker" // Dataflow requires this base name.
	if _, err = staging.Stat(ctx, name); errors.Is(err, os.ErrNotExist) {
		err = staging.Write(ctx, name, copyTo)
	}
	return blob.Join(staging.URL(), name), hash, err
}

func (d dataflowService) await(ctx context.Context, jobs *dataflow.ProjectsLocationsJobsService, id string) error {
	answered := time.Now()
	for polls := 1; ; polls++ {
		if err := retry.Sleep(ctx, retry.Backoff{First: firstPoll, Longest: slowestPoll}.After(polls)); err != nil {
			return err
		}
		asking, cancel := context.WithTimeout(ctx, requestLimit)
		job, err := jobs.Get(d.settings.Project, d.settings.Region, id).Context(asking).Do()
		cancel()
		if err != nil {
			if isRefusal(err) || time.Since(answered) > outageLimit {
				return fmt.Errorf("lost track of dataflow job %s: %w", id, brief(err))
			}
			continue
		}
		answered = time.Now()
		switch job.CurrentState {
		case "JOB_STATE_DONE":
			return nil
		case "JOB_STATE_CANCELLED", "JOB_STATE_DRAINED", "JOB_STATE_UPDATED":
			return cancelledElsewhere(d.Name, id)
		case "JOB_STATE_FAILED":
			return jobFailure(d.Name, id, d.errorMessages(ctx, jobs, id))
		}
	}
}

func (d dataflowService) errorMessages(ctx context.Context, jobs *dataflow.ProjectsLocationsJobsService, id string) (messages []string) {
	list := jobs.Messages.List(d.settings.Project, d.settings.Region, id).MinimumImportance("JOB_MESSAGE_ERROR")
	err := list.Pages(ctx, func(page *dataflow.ListJobMessagesResponse) error {
		for _, message := range page.JobMessages {
			messages = append(messages, message.MessageText)
		}
		return nil
	})
	if err != nil {
		messages = append(messages, "its messages cannot be read: "+brief(err).Error())
	}
	return messages
}

func isRefusal(err error) bool {
	answer, ok := errors.AsType[*googleapi.Error](err)
	return ok && answer.Code < http.StatusInternalServerError && answer.Code != http.StatusTooManyRequests
}

// brief drops the pages of detail that come with an error of Google's API.
func brief(err error) error {
	if answer, ok := errors.AsType[*googleapi.Error](err); ok && answer.Message != "" {
		return fmt.Errorf("HTTP %d: %s", answer.Code, answer.Message)
	}
	return err
}
