package pipelines

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/apache/beam/sdks/v2/go/container/tools"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/artifact"
	fnpb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/fnexecution_v1"
	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/util/grpcx"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/winnow-project/winnow/internal/scratch"
)

// stopPatience is how long a worker that is told to stop may take before it is killed.
const stopPatience = 10 * time.Second

// ServePool starts workers for the runners that ask it, until ctx ends. Each worker runs the executable that came with its job,
// and writes to output. Whoever can reach the listener can run any program.
//
// Beam's own pool keeps two copies of the executable for every worker that it ever had, and leaves a job waiting for one that cannot start.
func ServePool(ctx context.Context, listener net.Listener, output io.Writer) error {
	ctx, stop := context.WithCancel(ctx)
	p, server := &pool{ctx: ctx, output: output}, grpc.NewServer(grpc.WaitForHandlers(true))
	fnpb.RegisterBeamFnExternalWorkerPoolServer(server, p)
	context.AfterFunc(ctx, server.Stop)
	err := server.Serve(listener)
	stop()
	p.running.Wait()
	return err
}

type pool struct {
	fnpb.UnimplementedBeamFnExternalWorkerPoolServer
	ctx    context.Context
	output io.Writer

	// starting lets one worker start at a time. A process that began during a download would keep that file from being run.
	starting sync.Mutex
	stoppers sync.Map // Of context.CancelFunc, by worker id.
	running  sync.WaitGroup
}

func (p *pool) StartWorker(ctx context.Context, request *fnpb.StartWorkerRequest) (*fnpb.StartWorkerResponse, error) {
	id := request.GetWorkerId()
	wanted, stop := context.WithCancel(p.ctx)
	if _, taken := p.stoppers.LoadOrStore(id, stop); taken {
		stop()
		return &fnpb.StartWorkerResponse{Error: fmt.Sprintf("the worker pool already has a worker %s: give each task manager or executor a pool of its own", id)}, nil
	}
	var worker *exec.Cmd
	dir, err := scratch.New("worker")
	if err == nil {
		worker, err = p.start(grpcx.WriteWorkerID(ctx, id), wanted, request, dir.Path)
	}
	end := func() {
		p.stoppers.Delete(id)
		stop()
		_ = dir.Remove() // Or else the next worker's start does.
	}
	if err != nil {
		end()
		return &fnpb.StartWorkerResponse{Error: err.Error()}, nil
	}
	p.running.Go(func() {
		defer end()
		_ = worker.Wait() // The runner notices, and the worker has said why.
	})
	return &fnpb.StartWorkerResponse{}, nil
}

func (p *pool) StopWorker(_ context.Context, request *fnpb.StopWorkerRequest) (*fnpb.StopWorkerResponse, error) {
	stopper, _ := p.stoppers.Load(request.GetWorkerId())
	if stop, running := stopper.(context.CancelFunc); running {
		stop()
	}
	return &fnpb.StopWorkerResponse{}, nil
}

// start runs a worker in dir for as long as it is wanted.
func (p *pool) start(ctx, wanted context.Context, request *fnpb.StartWorkerRequest, dir string) (*exec.Cmd, error) {
	p.starting.Lock()
	defer p.starting.Unlock()
	binary, err := fetchBinary(ctx, request, dir)
	if err != nil {
		return nil, fmt.Errorf("the worker pool could not fetch the job's executable: %w", err)
	}
	if said, err := exec.CommandContext(ctx, binary, "--version").CombinedOutput(); err != nil {
		reason, _, _ := bytes.Cut(said, []byte("\n"))
		return nil, fmt.Errorf("the job's executable does not run in the worker pool (%w: %s), so set worker_binary to a build for the pool's image", err, reason)
	}
	worker := exec.CommandContext(wanted, binary, "--id="+request.GetWorkerId(), "--provision_endpoint="+request.GetProvisionEndpoint().GetUrl(),
		"--logging_endpoint="+request.GetLoggingEndpoint().GetUrl(), "--control_endpoint="+request.GetControlEndpoint().GetUrl())
	worker.Env, worker.Stdout, worker.Stderr = append(os.Environ(), "TMPDIR="+dir), p.output, p.output
	worker.Cancel, worker.WaitDelay = func() error { return worker.Process.Signal(syscall.SIGTERM) }, stopPatience
	return worker, worker.Start()
}

func fetchBinary(ctx context.Context, request *fnpb.StartWorkerRequest, dir string) (path string, err error) {
	info, err := tools.ProvisionInfo(ctx, request.GetProvisionEndpoint().GetUrl())
	if err != nil {
		return "", err
	}
	files, err := artifact.Materialize(ctx, request.GetArtifactEndpoint().GetUrl(), info.GetDependencies(), info.GetRetrievalToken(), dir)
	if err != nil {
		return "", err
	}
	if len(files) != 1 {
		return "", errors.New("the job is not one of Winnow's")
	}
	var file pipepb.ArtifactFilePayload
	err = proto.Unmarshal(files[0].GetTypePayload(), &file)
	return filepath.Join(dir, file.GetPath()), err
}
