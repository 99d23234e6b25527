package api

import (
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/winnow-project/winnow/internal/version"
	"github.com/winnow-project/winnow/schema/config"
)

const (
	tokensFormat   = 1
	minTokenLength = 20
)

// Tokens are the secrets that callers present.
type Tokens struct {
	Format int    `json:"format"`
	Read   string `json:"read"`
	Write  string `json:"write"`
}

// TokensPath returns the file that holds a project's tokens.
func TokensPath(project *config.Project) string { return project.StatePath("serve", "tokens.json") }

// LoadTokens returns a project's tokens, which it generates the first time.
func LoadTokens(project *config.Project) (tokens Tokens, err error) {
	path := TokensPath(project)
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = createTokens(path)
		project.IgnoreState()
	} else if err == nil && info.Mode().Perm()&0o077 != 0 {
		err = fmt.Errorf("other users can open %s: delete it to get new tokens, or run chmod 600 on it", path)
	}
	if err != nil {
		return tokens, err
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return tokens, err
	}
	malformed := json.Unmarshal(data, &tokens) != nil // Its message could quote a token.
	if err := version.CheckFormat(path, tokens.Format, tokensFormat); err != nil && !malformed {
		return tokens, err
	}
	if malformed || min(len(tokens.Read), len(tokens.Write)) < minTokenLength || tokens.Read == tokens.Write {
		return tokens, fmt.Errorf("%s must be JSON with different read and write tokens of at least %d characters: delete it to get new ones", path, minTokenLength)
	}
	return tokens, nil
}

// createTokens links a finished file into place, so that of two racing processes both read the winner's.
func createTokens(path string) error {
	if err := os.MkdirAll(filepath.Dir(filepath.Dir(path)), 0o777); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	temporary, err := os.CreateTemp(filepath.Dir(path), "") // Only the owner can read it.
	if err != nil {
		return err
	}
	defer os.Remove(temporary.Name())
	tokens := Tokens{Format: tokensFormat, Read: "winnow_read_" + rand.Text(), Write: "winnow_write_" + rand.Text()}
	if err := errors.Join(json.NewEncoder(temporary).Encode(tokens), temporary.Sync(), temporary.Close()); err != nil {
		return err
	}
	if err := os.Link(temporary.Name(), path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

func (t Tokens) scopeOf(token string) Scope {
	switch {
	case subtle.ConstantTimeCompare([]byte(token), []byte(t.Write)) == 1:
		return Write
	case subtle.ConstantTimeCompare([]byte(token), []byte(t.Read)) == 1:
		return Read
	}
	return Public
}
