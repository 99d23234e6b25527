package pipelines

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/graphx"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/metricsx"
	jobpb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/jobmanagement_v1"
	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/universal/extworker"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/universal/runnerlib"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/winnow-project/winnow/schema/config"
)

// jobServer runs pipelines through Beam's job server for Flink or Spark. Beam's own client keeps its
// settings in process-wide flags, cannot pass the runner's options, and never cancels.
type jobServer struct {
	Runner
	settings        config.JobServer
	defaultEndpoint string
}

func (s jobServer) section() config.Path { return config.Key("runners", s.Name) }

func (s jobServer) endpoint() string { return cmp.Or(s.settings.Endpoint, s.defaultEndpoint) }

// waysToStartWorkers is 0 when this process does the work.
func (s jobServer) waysToStartWorkers() int {
	return len(slices.DeleteFunc([]string{s.settings.Command, s.settings.Image, s.settings.Pool}, func(way string) bool { return way == "" }))
}

func (s jobServer) sendsBinary() bool {
	return s.settings.Image != "" || s.settings.Pool != "" || s.settings.WorkerBinary != ""
}

func (s jobServer) workerBinary() (string, error) {
	processor := cmp.Or(s.settings.Processor, "amd64")
	if _, err := config.Lookup("processor", processors, processor); err != nil {
		return "", s.section().Key("processor").Errorf("%w", err)
	}
	return workerBinary(s.section(), s.settings.WorkerBinary, processor, "set processor to the one that they have")
}

func (s jobServer) check(urls []string) error {
	host, _, err := net.SplitHostPort(s.endpoint())
	if err != nil {
		return s.section().Key("endpoint").Errorf("%q is not HOST:PORT", s.endpoint())
	}
	switch ways := s.waysToStartWorkers(); {
	case ways > 1:
		return s.section().Errorf("set only one of command, image and pool")
	case ways == 0 && host != "localhost" && !net.ParseIP(host).IsLoopback():
		return s.section().Errorf("the job server is on another machine, so say how it starts workers: set command, image or pool")
	case ways == 0:
		return nil
	}
	if path, found := firstUnshared(urls, s.settings.Shared); found {
		return fmt.Errorf("%s is a local path, which %s workers may not see: use gs:// or s3://, or list a folder that every worker mounts under runners.%s.shared",
			path, s.Name, s.Name)
	}
	if s.sendsBinary() {
		_, err = s.workerBinary()
	}
	return err
}

func (s jobServer) run(ctx context.Context, pipeline *beam.Pipeline, urls []string) error {
	connection, err := grpc.NewClient(s.endpoint(), grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithDisableServiceConfig())
	if err != nil {
		return err
	}
	defer connection.Close()
	return s.runThrough(ctx, jobpb.NewJobServiceClient(connection), pipeline, urls)
}

func (s jobServer) runThrough(ctx context.Context, client jobpb.JobServiceClient, pipeline *beam.Pipeline, urls []string) error {
	pool := s.settings.Pool
	if s.waysToStartWorkers() == 0 {
		loopback, err := extworker.StartLoopback(ctx, 0)
		if err != nil {
			return err
		}
		defer func() { _ = loopback.Stop(ctx) }()
		pool, urls = loopback.EnvironmentConfig(ctx), nil
	}
	model, binary, err := s.model(ctx, pipeline, pool)
	if err != nil {
		return err
	}
	name := newJobName()
	workerOptions, revoke, err := issueTicket(ctx, name, urls)
	if err != nil {
		return err
	}
	defer revoke()

	job, err := s.submit(ctx, client, &jobpb.PrepareJobRequest{JobName: name, Pipeline: model, PipelineOptions: s.options(name, workerOptions)}, binary)
	if status.Code(err) == codes.Unavailable {
		return fmt.Errorf("no %s job server answers at %s: start one (`scripts/cluster %s` does, on this machine), or set runners.%s.endpoint",
			s.Name, s.endpoint(), s.Name, s.Name)
	} else if err != nil {
		return fmt.Errorf("the %s job server at %s did not take the job: %s", s.Name, s.endpoint(), status.Convert(err).Message())
	}
	s.Report.Notice("%s: started job %s", s.Name, name)

	err = s.await(ctx, client, job, name)
	last, cancel := uninterrupted(ctx)
	defer cancel()
	if ctx.Err() != nil {
		_, cancelErr := client.Cancel(last, &jobpb.CancelJobRequest{JobId: job})
		s.reportCancellation(name, cancelErr)
	} else if err == nil {
		answer, _ := client.GetJobMetrics(last, &jobpb.GetJobMetricsRequest{JobId: job}) // A finished job does not fail for want of its counters.
		s.reportCounters(name, model, metricsx.FromMonitoringInfos(model, answer.GetMetrics().GetAttempted(), answer.GetMetrics().GetCommitted()))
	}
	return err
}

// model returns the portable graph, and the path of the executable that goes with it, if one does.
func (s jobServer) model(ctx context.Context, pipeline *beam.Pipeline, pool string) (model *pipepb.Pipeline, binary string, err error) {
	var urn string
	var payload proto.Message
	switch {
	case s.settings.Command != "":
		urn, payload = graphx.URNEnvProcess, &pipepb.ProcessPayload{Command: s.settings.Command, Env: s.settings.Env}
	case s.settings.Image != "":
		urn, payload = graphx.URNEnvDocker, &pipepb.DockerPayload{ContainerImage: s.settings.Image}
	default:
		urn, payload = graphx.URNEnvExternal, &pipepb.ExternalPayload{Endpoint: &pipepb.ApiServiceDescriptor{Url: pool}}
	}
	if model, err = portableModel(ctx, pipeline, urn, payload); err != nil {
		return nil, "", err
	}
	if !s.sendsBinary() {
		for _, environment := range model.GetComponents().GetEnvironments() {
			environment.Dependencies = nil
		}
		return model, "", nil
	}
	if binary, err = s.workerBinary(); err != nil {
		return nil, "", err
	}
	return model, binary, runnerlib.UpdateGoEnvironmentWorker(binary, model)
}

func (s jobServer) options(name string, forWorkers map[string]string) *structpb.Struct {
	options := &structpb.Struct{Fields: map[string]*structpb.Value{}}
	set := func(option string, value *structpb.Value) { options.Fields["beam:option:"+option+":v1"] = value }
	object := func(fields map[string]*structpb.Value) *structpb.Value {
		return structpb.NewStructValue(&structpb.Struct{Fields: fields})
	}
	goOptions := map[string]*structpb.Value{}
	for option, value := range forWorkers {
		goOptions[option] = structpb.NewStringValue(value)
	}
	set("go_options", object(map[string]*structpb.Value{"options": object(goOptions)}))
	set("job_name", structpb.NewStringValue(name))
	set("app_name", structpb.NewStringValue(name))
	set("experiments", structpb.NewListValue(&structpb.ListValue{Values: []*structpb.Value{structpb.NewStringValue("beam_fn_api")}}))
	for option, value := range s.settings.Options {
		set(option, structpb.NewStringValue(value))
	}
	if s.Workers > 0 {
		set("parallelism", structpb.NewNumberValue(float64(s.Workers)))
	}
	return options
}

func (s jobServer) submit(ctx context.Context, client jobpb.JobServiceClient, request *jobpb.PrepareJobRequest, binary string) (job string, err error) {
	prepared, err := client.Prepare(ctx, request)
	if err != nil {
		return "", err
	}
	id := prepared.GetPreparationId()
	token, err := runnerlib.Stage(ctx, id, prepared.GetArtifactStagingEndpoint().GetUrl(), binary, prepared.GetStagingSessionToken())
	if err != nil {
		return "", err
	}
	ctx, cancel := uninterrupted(ctx)
	defer cancel()
	started, err := client.Run(ctx, &jobpb.RunJobRequest{PreparationId: id, RetrievalToken: token})
	return started.GetJobId(), err
}

// await follows a job to its end. A failed job's messages may come after its state.
func (s jobServer) await(ctx context.Context, client jobpb.JobServiceClient, job, name string) error {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	stream, err := client.GetMessageStream(ctx, &jobpb.JobMessagesRequest{JobId: job})
	var messages []string
	failed, explained := false, false
	for err == nil && (!failed || !explained) {
		var update *jobpb.JobMessagesResponse
		update, err = stream.Recv()
		if message := update.GetMessageResponse(); message != nil {
			messages = append(messages, message.GetMessageText())
			explained = explained || message.GetImportance() == jobpb.JobMessage_JOB_MESSAGE_ERROR
		}
		switch update.GetStateResponse().GetState() {
		case jobpb.JobState_DONE:
			return nil
		case jobpb.JobState_CANCELLED, jobpb.JobState_DRAINED:
			return cancelledElsewhere(s.Name, name)
		case jobpb.JobState_FAILED:
			failed = true
		}
	}
	if failed {
		return jobFailure(s.Name, name, messages)
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return fmt.Errorf("lost the %s job server at %s during job %s: %s", s.Name, s.endpoint(), name, status.Convert(err).Message())
}
