package main

import (
	"os"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/winnow-project/winnow/cli"
)

// nextVersion is the binary after an edit of the step.
func nextVersion() {
	barcodes.Version = "2"
	makers["2000002"] = "Harbour Works"
	main()
}

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"step": main, "step-2": nextVersion, "winnow": func() { cli.Main() }})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:   "testdata",
		Setup: func(env *testscript.Env) error { return os.CopyFS(env.WorkDir, os.DirFS(".")) },
	})
}
