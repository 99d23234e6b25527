package main

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/winnow-project/winnow/cli"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"library": main, "winnow": func() { cli.Main() }})
}

func TestScripts(t *testing.T) { testscript.Run(t, testscript.Params{Dir: "testdata"}) }
