package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/zeebo/xxh3"
)

// Digest returns a hash of the content of a source's file, given its path or URL.
func Digest(ctx context.Context, path string) (digest string, err error) {
	var m mirror
	defer func() { err = errors.Join(m.restoreError(err), m.close()) }()
	local, err := m.fetch(ctx, path)
	if err != nil {
		return "", err
	}
	file, err := os.Open(local)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := xxh3.New()
	_, err = io.Copy(hash, file)
	return fmt.Sprintf("%016x", hash.Sum64()), err
}
