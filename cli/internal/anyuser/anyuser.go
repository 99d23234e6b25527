// Package anyuser lets the program start under a user id that /etc/passwd lacks, as containers often have.
//
// Beam panics during initialization if user.Current fails. Under the build tag osusergo, that falls back on
// USER and HOME, so this package fills them in first. It comes first because Go initializes packages in order of
// path as their imports allow, and Beam waits for net/http, which waits for os. So import nothing but os here.
package anyuser

import "os"

var filled []string

func init() {
	for name, value := range map[string]string{"USER": "nobody", "HOME": "/"} {
		if os.Getenv(name) == "" && os.Setenv(name, value) == nil {
			filled = append(filled, name)
		}
	}
}

// Restore removes the variables that were filled in. Call it when main starts.
func Restore() {
	for _, name := range filled {
		_ = os.Unsetenv(name) // It does not fail for a name that could be set.
	}
}
