package pipelines

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/internal/retry"
	"github.com/winnow-project/winnow/internal/version"
)

// A ticket is a file in a job's output folder that holds the launcher's release and exists while the job is
// wanted. It proves that a worker sees the launcher's storage and would write the same bytes. Its removal
// stops the workers, which Beam's job servers do not do when they cancel a job.
const (
	ticketOption = "winnow_ticket"
	ticketDir    = "leases/jobs"
	ticketPoll   = time.Second
)

// issueTicket returns the options that lead workers to a new ticket, in the first of urls.
func issueTicket(ctx context.Context, job string, urls []string) (options map[string]string, revoke func(), err error) {
	if len(urls) == 0 {
		return map[string]string{}, func() {}, nil
	}
	url := blob.Join(urls[0], ticketDir)
	folder, err := blob.Open(ctx, url)
	if err == nil {
		err = blob.WriteFile(ctx, folder, job, []byte(version.Release))
	}
	return map[string]string{ticketOption: blob.Join(url, job)}, func() {
		ctx, cancel := uninterrupted(ctx)
		defer cancel()
		_ = folder.Delete(ctx, job) // The workers then finish their work for nothing.
	}, err
}

// openTicket fails if this worker must not work on the job whose ticket is at url.
func openTicket(ctx context.Context, url string) (blob.Folder, error) {
	ticket, err := blob.Open(ctx, url)
	var release []byte
	if err == nil {
		release, err = ticket.ReadFile(ctx, "")
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("a worker does not see %s: give every worker the same storage at the same path", url)
	case err != nil:
		return nil, fmt.Errorf("a worker cannot reach the job's storage: %w", err)
	case string(release) != version.Release:
		return nil, fmt.Errorf("a worker runs Winnow %s, and the job was started by %s: install one release everywhere", version.Release, release)
	}
	return ticket, nil
}

// awaitRevocation returns when the ticket is gone or ctx is done.
func awaitRevocation(ctx context.Context, ticket blob.Folder) error {
	for {
		if err := retry.Sleep(ctx, ticketPoll); err != nil {
			return err
		}
		if _, err := ticket.Stat(ctx, ""); errors.Is(err, fs.ErrNotExist) {
			return errors.New("the job was cancelled")
		}
	}
}
