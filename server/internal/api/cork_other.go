//go:build !linux

package api

import "syscall"

func setCork(syscall.RawConn, int) {}
