package shop_test

import (
	"bytes"
	"go/doc"
	"go/format"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const winnow = "github.com/winnow-project/winnow"

// TestThePackagesExamplesCompileElsewhere copies each Example function of Winnow's public packages into another module,
// as a reader would. The compiler refuses there any that imports an internal package.
func TestThePackagesExamplesCompileElsewhere(t *testing.T) {
	root, err := filepath.Abs("../..")
	succeed(t, err)
	module, copied := t.TempDir(), 0
	succeed(t, fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && slices.Contains([]string{"internal", "testdata", "bench", ".git"}, entry.Name()) && entry.IsDir() {
			return fs.SkipDir
		}
		if strings.HasSuffix(path, "_test.go") {
			copied += copyExamples(t, filepath.Join(root, path), filepath.Join(module, filepath.Dir(path)))
		}
		return err
	}))
	if copied == 0 {
		t.Fatal("no example was found")
	}
	for _, name := range []string{"go.mod", "go.sum"} {
		content, err := os.ReadFile(filepath.Join(root, name))
		succeed(t, err)
		succeed(t, os.WriteFile(filepath.Join(module, name), content, 0o644))
	}
	runGo(t, module, "mod", "edit", "-module=example.com/reader", "-require="+winnow+"@v0.0.0", "-replace="+winnow+"="+root)
	runGo(t, module, "build", "./...")
	t.Log("compiled", copied, "examples")
}

// copyExamples writes each example of a file as a package of its own under dir, and returns their number.
func copyExamples(t *testing.T, path, dir string) int {
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, path, nil, parser.ParseComments)
	succeed(t, err)
	examples := doc.Examples(file)
	for _, example := range examples {
		name := "Example" + example.Name
		if example.Play == nil {
			t.Errorf("%s: %s cannot be copied: it must be in a _test package, and use nothing from another test file", path, name)
			continue
		}
		example.Play.Name.Name = "example" // Only a main package would be linked, which is slow.
		var source bytes.Buffer
		succeed(t, format.Node(&source, positions, example.Play))
		succeed(t, os.MkdirAll(filepath.Join(dir, name), 0o755))
		succeed(t, os.WriteFile(filepath.Join(dir, name, "example.go"), source.Bytes(), 0o644))
	}
	return len(examples)
}

func runGo(t *testing.T, dir string, args ...string) {
	command := exec.CommandContext(t.Context(), "go", args...)
	command.Dir = dir
	if said, err := command.CombinedOutput(); err != nil {
		t.Fatalf("go %s: %v\n%s", args[0], err, said)
	}
}

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
