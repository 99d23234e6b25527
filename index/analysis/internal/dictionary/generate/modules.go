//go:build tools

package main

// These imports keep the modules whose data files are read in go.mod. Nothing links them.
import (
	_ "github.com/go-ego/gse"
	_ "github.com/longbridgeapp/opencc"
)
