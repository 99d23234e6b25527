// Package api is the HTTP server of a project: its routes, who may call them, and the reloading of the project.
package api

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"runtime"
	"strings"
	"sync/atomic"
	"time"

	"github.com/winnow-project/winnow/progress"
	"github.com/winnow-project/winnow/project"
	"github.com/winnow-project/winnow/server/access"
	"github.com/winnow-project/winnow/server/internal/supervisor"
)

const (
	maxHeaderBytes = 64 << 10
	headerTimeout  = 10 * time.Second
	bodyTimeout    = time.Minute
	idleTimeout    = 2 * time.Minute
	shutdownGrace  = 15 * time.Second
)

// Server serves one project. Add routes and jobs before Serve; the other methods are safe for concurrent use.
type Server struct {
	// SignInPage writes the body of the page whose form posts a "token" to /sign-in. The status is
	// already sent. Problem is empty, or says why the last attempt failed.
	SignInPage func(w http.ResponseWriter, r *http.Request, problem string)

	report     progress.Reporter
	mux        *http.ServeMux
	routes     map[string]access.Scope
	keyring    *access.Keyring
	sessions   sessions
	rates      rates
	isReplica  bool
	metrics    *metrics
	background *supervisor.Supervisor
	stopping   context.Context
	stop       context.CancelFunc

	current   atomic.Pointer[project.Project]
	project   loadedProject
	packages  packages
	latestRun latestRun
	jobs      []project.Loop
	listLoops []func(*project.Project) []project.Loop
	checks    []func(context.Context) map[string]string
}

// New returns a server for a project, and creates its tokens if it has none.
func New(p *project.Project) (*Server, error) {
	if err := p.Config.CheckServe(); err != nil {
		return nil, err
	}
	keyring, err := OpenKeyring(p)
	if err != nil {
		return nil, err
	}
	s := newServer(p, keyring)
	s.AddLoops(s.indexLoops)
	s.AddLoops(s.exportLoops)
	s.AddLoops(func(p *project.Project) []project.Loop { return p.Loops(p.Tables.Names()) })
	s.Go("watch of the project", s.watchProject)
	s.Go("watch of the tables", s.watchTables)
	s.Go("watch of the synonyms", s.watchSynonyms)
	s.addSessionRoutes()
	s.addSearchRoutes()
	s.addOperatorRoutes()
	s.addProjectRoutes()
	return s, nil
}

func newServer(p *project.Project, keyring *access.Keyring) *Server {
	s := &Server{SignInPage: plainSignInPage, report: p.Report, mux: http.NewServeMux(), routes: map[string]access.Scope{}, keyring: keyring}
	s.stopping, s.stop = context.WithCancel(context.Background())
	s.current.Store(p)
	s.metrics = newMetrics(s)
	s.background = supervisor.New(p.Report, func(name string) { s.metrics.jobFailures.WithLabelValues(name).Inc() })
	return s
}

// Go adds a job that runs until the server stops. One that fails is reported, shown by /v1/status,
// and started again after a growing delay. One that returns nil is finished.
func (s *Server) Go(name string, run func(ctx context.Context) error) {
	s.jobs = append(s.jobs, project.Loop{Name: name, Run: run})
}

// AddLoops adds to the project's own loops. All are cancelled, listed again and started anew when the
// project changes in anything but tags, audiences, funnels and retention.
func (s *Server) AddLoops(list func(*project.Project) []project.Loop) {
	s.listLoops = append(s.listLoops, list)
}

// Keyring returns the tokens that the server accepts.
func (s *Server) Keyring() *access.Keyring { return s.keyring }

// Problems returns the background work that is failing, with each cause. A project file that
// could not be loaded is under its name.
func (s *Server) Problems() map[string]string { return s.background.Problems() }

// Listen binds an address, and returns the server's URL.
func (s *Server) Listen(address string) (listener net.Listener, url string, err error) {
	project := s.Project().Config
	if strings.HasPrefix(address, ":") { // Every interface has to be asked for by name.
		address = "127.0.0.1" + address
	}
	var secure *tls.Config
	if files := project.Serve.TLS; files != nil {
		pair := &keyPair{server: s, files: [2]string{project.Resolve(files.Certificate), project.Resolve(files.Key)}}
		if err := pair.refresh(); err != nil {
			return nil, "", fmt.Errorf("serve.tls: %w", err)
		}
		secure = &tls.Config{GetCertificate: pair.current}
	}
	if listener, err = net.Listen("tcp", address); err != nil {
		return nil, "", fmt.Errorf("%w; choose another HOST:PORT with --listen", err)
	}
	if secure != nil {
		return tls.NewListener(listener, secure), "https://" + listener.Addr().String(), nil
	}
	if !isLoopback(hostOf(listener.Addr().String())) {
		s.report.Notice("Other machines can reach %s, and tokens will cross the network unencrypted: set serve.tls, or put a TLS proxy in front.", address)
	}
	return listener, "http://" + listener.Addr().String(), nil
}

// Serve takes the project's tables, calls ready, and answers on listener until ctx is cancelled. It
// then finishes the requests in flight, stops the jobs and closes everything. Call it once.
func (s *Server) Serve(ctx context.Context, listener net.Listener, ready func()) error {
	defer listener.Close()
	if err := s.openProject(ctx); err != nil {
		return err
	}
	// Searches keep little, so the collector would run every few hundred of them. It counts this, which is never touched.
	const heapFloor = 32 << 20
	defer runtime.KeepAlive(make([]byte, heapFloor))
	stopJobs := s.background.Start(ctx, s.jobs)

	web := &http.Server{
		Handler:           s,
		ConnContext:       withSocket,
		MaxHeaderBytes:    maxHeaderBytes,
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       bodyTimeout,
		IdleTimeout:       idleTimeout,
		ErrorLog:          log.New(noticeWriter{s.report}, "", 0),
	}
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(listener) }()
	ready()

	var err error
	select {
	case <-ctx.Done():
	case err = <-failed:
	}
	s.stop()
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	if web.Shutdown(grace) != nil {
		s.report.Notice("Cutting off the requests that did not finish in %s.", shutdownGrace)
		err = errors.Join(err, web.Close())
	}
	stopJobs()
	return errors.Join(err, s.closeProject())
}

// Stopping ends when shutdown begins. A handler that streams without end must return then.
func (s *Server) Stopping() context.Context { return s.stopping }

type noticeWriter struct{ report progress.Reporter }

func (w noticeWriter) Write(line []byte) (int, error) {
	w.report.Notice("%s", strings.TrimSpace(string(line)))
	return len(line), nil
}
