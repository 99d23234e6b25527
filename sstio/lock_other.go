//go:build !linux

package sstio

func isOpenDatabase(string) bool { return false }
