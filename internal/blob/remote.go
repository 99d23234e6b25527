package blob

import (
	"context"
	"fmt"
)

func openRemote(_ context.Context, url string) (Folder, error) {
	return nil, fmt.Errorf("%s: unsupported URL scheme: give a local folder", url)
}
