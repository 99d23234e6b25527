//go:build !linux

package sourcetest

import "os/exec"

// EndWithParent does nothing, as only Linux can tie a command to its parent.
func EndWithParent(*exec.Cmd) {}
