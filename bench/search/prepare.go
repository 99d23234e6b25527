package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/winnow-project/winnow/bench/internal/corpus"
	"github.com/winnow-project/winnow/bench/internal/measure"
	"github.com/winnow-project/winnow/bench/internal/peers"
)

// indexes is a cached folder with every engine's index of one corpus.
type indexes struct {
	corpus.Case
	dir string
}

func (x *indexes) project() string { return filepath.Join(x.dir, "winnow") }
func (x *indexes) packages() string {
	return filepath.Join(x.project(), ".winnow", "indexes", corpus.Index)
}
func (x *indexes) warm() string                  { return filepath.Join(x.dir, "warm.tsv") }
func (x *indexes) timed() string                 { return filepath.Join(x.dir, "timed.tsv") }
func (x *indexes) ofPeer(peer peers.Peer) string { return filepath.Join(x.dir, peer.Name) }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

var usualSizes = map[corpus.Language]int{corpus.English: 2_000_000, corpus.Chinese: 1_000_000}

func (b *benchmark) prepare(ctx context.Context, c corpus.Case) (*indexes, error) {
	cache, err := measure.CacheDir()
	if err != nil {
		return nil, err
	}
	size := cmp.Or(b.size, usualSizes[c.Language])
	documents, err := corpus.Open(c.Language, size)
	if err != nil {
		return nil, err
	}
	x := &indexes{c, filepath.Join(cache, "search-indexes", fmt.Sprintf("%s-%d", c.Name, size))}
	if !b.reuse || !exists(x.packages()) {
		log.Printf("building Winnow's %s index", c.Name)
		if err := errors.Join(os.RemoveAll(x.project()), c.WriteProject(x.project())); err != nil {
			return nil, err
		}
		err = runAll(b.command(ctx, x, "table", "load", corpus.Table, documents.JSONLines), b.command(ctx, x, "index", "build", corpus.Index))
	}
	for _, peer := range b.peers {
		if err == nil {
			err = preparePeer(ctx, peer, x, documents)
		}
	}
	return x, err
}

// preparePeer merges the peer's index into one segment, which is where it searches fastest.
func preparePeer(ctx context.Context, peer peers.Peer, x *indexes, documents corpus.Corpus) error {
	if err := peer.Build(ctx); err != nil || exists(x.ofPeer(peer)) {
		return err
	}
	log.Printf("building the %s index of %s", x.Name, peer.Name)
	partial, cores := x.ofPeer(peer)+".partial", runtime.NumCPU()
	if err := os.RemoveAll(partial); err != nil {
		return err
	}
	steps := []*exec.Cmd{peer.Command(ctx, cores, "index", x.Name, partial, documents.Blocks)}
	if peer.Name != "seekstorm" { // It builds one shard.
		steps = append(steps, peer.Command(ctx, cores, "merge", partial))
	}
	if err := runAll(steps...); err != nil {
		return err
	}
	return os.Rename(partial, x.ofPeer(peer))
}

func (b *benchmark) command(ctx context.Context, x *indexes, args ...string) *exec.Cmd {
	return exec.CommandContext(ctx, b.winnow, append([]string{"-C", x.project()}, args...)...)
}

func runAll(commands ...*exec.Cmd) error {
	for _, command := range commands {
		if _, err := measure.Run(command, 0); err != nil {
			return err
		}
	}
	return nil
}
