package cli

import (
	"fmt"
	"os"
	"runtime/pprof"
)

const profileVariable = "WINNOW_CPU_PROFILE"

// startProfile records a CPU profile in the file that the environment names, if any.
func startProfile() (stop func() error, err error) {
	path := os.Getenv(profileVariable)
	if path == "" {
		return func() error { return nil }, nil
	}
	file, err := os.Create(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", profileVariable, err)
	}
	// Child processes would overwrite the file.
	if err := os.Unsetenv(profileVariable); err != nil {
		return nil, err
	}
	return func() error {
		pprof.StopCPUProfile()
		return file.Close()
	}, pprof.StartCPUProfile(file)
}
