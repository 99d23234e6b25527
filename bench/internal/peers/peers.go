// Package peers builds and starts the programs that Winnow is compared with. bench/peers/README.md
// describes their commands.
package peers

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/winnow-project/winnow/bench/internal/measure"
)

// A Peer is a library with one choice of settings.
type Peer struct {
	Name    string
	library string
	program string
	compact bool
}

// Named returns the peer "tantivy", "lucene" or "bleve", on its fastest settings. The first two also come as
// "tantivy-compact" and "lucene-compact", which compress their stored fields harder.
func Named(name string) (Peer, error) {
	library, compact := strings.CutSuffix(name, "-compact")
	if library != "tantivy" && library != "lucene" && name != "bleve" {
		return Peer{}, fmt.Errorf("no peer %q: choose tantivy, lucene, bleve, tantivy-compact or lucene-compact", name)
	}
	peer, err := InFolder(library)
	peer.Name, peer.compact = name, compact
	return peer, err
}

// InFolder returns the peer whose sources are in that folder of bench/peers.
func InFolder(library string) (Peer, error) {
	cache, err := measure.CacheDir()
	return Peer{Name: library, library: library, program: filepath.Join(cache, library, "peer")}, err
}

// Build compiles the peer unless its sources are unchanged. It must be called from the top of the repository.
func (p Peer) Build(ctx context.Context) error {
	cmd := exec.CommandContext(ctx, "bench/peers/build", p.library, filepath.Dir(p.program))
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("build %s: %w\n%s", p.library, err, output)
	}
	return nil
}

// Command returns the command that runs the built peer on the given number of cores.
func (p Peer) Command(ctx context.Context, cores int, args ...string) *exec.Cmd {
	cmd := measure.OnCores(ctx, cores, p.program, args...)
	if p.compact {
		cmd.Env = append(os.Environ(), "PEER_COMPACT=1")
	}
	return cmd
}
