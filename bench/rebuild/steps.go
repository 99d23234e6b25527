package main

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/winnow-project/winnow/bench/internal/corpus"
	"github.com/winnow-project/winnow/bench/internal/measure"
	"github.com/winnow-project/winnow/bench/internal/peers"
)

// report is what the engines print, as far as it is checked.
type report struct {
	Indexed   int
	Views     int64
	Tokenized int `json:"tokenized_texts"`
	Reused    int `json:"reused_texts"`
	Derived   []struct{ Computed int }
}

// steps runs commands until one fails.
type steps struct{ err error }

func (s *steps) run(name string, cmd *exec.Cmd) (result measure.Result, printed report) {
	if s.err != nil {
		return result, printed
	}
	syscall.Sync() // or this step would pay for writing out the last one's files
	if result, s.err = measure.Run(cmd, 0); s.err == nil {
		log.Printf("  %s: %s", name, measure.Seconds(result.Wall))
		s.err = json.Unmarshal(result.Stdout, &printed)
	}
	return result, printed
}

func (s *steps) expect(what string, got, want any) {
	if s.err == nil && got != want {
		s.err = fmt.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// day is a first build, a day's changes, and the builds that follow.
type day struct {
	first, load, update, rebuild, cold, unchanged measure.Result
	rebuilt                                       report
}

func (b *benchmark) measureDay(ctx context.Context, cacheTokens bool) (*day, error) {
	project := filepath.Join(b.scratch, "project")
	snapshot, coldOut := filepath.Join(project, "snapshot"), filepath.Join(project, "cold")
	s := steps{err: errors.Join(os.RemoveAll(project), b.writeProject(project, cacheTokens))}
	winnow := func(name string, args ...string) (measure.Result, report) {
		return s.run(name, measure.OnCores(ctx, b.cores, b.winnow, append([]string{"-C", project, "--json"}, args...)...))
	}
	d := &day{}
	var first report
	winnow("load", "table", "load", corpus.Table, b.documents.JSONLines)
	d.first, first = winnow("first build", "index", "build", corpus.Index)
	s.expect("documents of the first build", first.Indexed, b.size)
	d.load, _ = winnow("load the changes", "table", "load", corpus.Table, b.changes.JSONLines)
	if !cacheTokens { // An update would derive the tokens, which the rebuild must pay for.
		d.update, _ = winnow("update", "index", "update", corpus.Index)
	}
	d.rebuild, d.rebuilt = winnow("rebuild", "index", "build", corpus.Index)
	s.expect("documents of the rebuild", d.rebuilt.Indexed, b.size)
	s.expect("texts that the rebuild reused", d.rebuilt.Reused, 2*(b.size-b.changes.Edited))
	if cacheTokens {
		s.expect("rows whose tokens were derived", fmt.Sprint(d.rebuilt.Derived), fmt.Sprintf("[{%d}]", b.changes.Edited))
		return d, s.err
	}
	winnow("export", "table", "export", corpus.Table, "--to", snapshot)
	d.cold, _ = winnow("cold build", "index", "build", corpus.Index, "--snapshot", snapshot, "--out", coldOut)
	d.unchanged, _ = winnow("unchanged", "index", "build", corpus.Index, "--snapshot", snapshot, "--out", coldOut)
	if s.err != nil {
		return nil, s.err
	}
	return d, compareShards(coldOut, filepath.Join(project, ".winnow", "indexes", corpus.Index))
}

func (b *benchmark) writeProject(dir string, cacheTokens bool) error {
	if err := b.analysis.WriteProject(dir); err != nil || !cacheTokens {
		return err
	}
	path := filepath.Join(dir, "winnow.yaml")
	config, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return os.WriteFile(path, []byte(strings.Replace(string(config), "    fields:", "    cache_tokens: true\n    fields:", 1)), 0o600)
}

// compareShards relies on a shard's name saying what it was built from.
func compareShards(cold, rebuilt string) error {
	paths, err := filepath.Glob(filepath.Join(cold, "shards", "*.shard"))
	if len(paths) == 0 {
		return errors.Join(err, fmt.Errorf("%s has no shards", cold))
	}
	for _, path := range paths {
		want, coldErr := digest(path)
		got, err := digest(filepath.Join(rebuilt, "shards", filepath.Base(path)))
		if err = errors.Join(err, coldErr); err != nil || got != want {
			return errors.Join(err, fmt.Errorf("the rebuild's %s differs from a cold build's", filepath.Base(path)))
		}
	}
	return nil
}

func digest(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return string(hash.Sum(nil)), errors.Join(err, file.Close())
}

func (b *benchmark) measurePeer(ctx context.Context, peer peers.Peer) (full, update measure.Result, err error) {
	dir := filepath.Join(b.scratch, peer.Name)
	var s steps
	for _, path := range []string{b.documents.Blocks, b.changes.EditedBlocks, b.changes.CountedBlocks} {
		_, err := digest(path) // puts it in the page cache
		s.err = errors.Join(s.err, err)
	}
	run := func(command string, paths ...string) (measure.Result, report) {
		cmd := peer.Command(ctx, b.cores, append([]string{command, b.analysis.Name, dir}, paths...)...)
		cmd.Env = append(cmd.Environ(), "PEER_UPDATABLE=1")
		result, printed := s.run(peer.Name+" "+command, cmd)
		s.expect("documents of "+peer.Name, printed.Indexed, b.size)
		return result, printed
	}
	full, _ = run("index", b.documents.Blocks)
	update, updated := run("update", b.changes.EditedBlocks, b.changes.CountedBlocks)
	s.expect("views of "+peer.Name, updated.Views, b.changes.Views)
	return full, update, s.err
}
