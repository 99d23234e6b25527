package sourcetest

import (
	"os/exec"
	"syscall"
)

// EndWithParent keeps a command from outliving a test that panics or times out.
func EndWithParent(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
