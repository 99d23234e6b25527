//go:build !linux

package filereader

import "io/fs"

func touched(fs.FileInfo) int64 { return 0 }
