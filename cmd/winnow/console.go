package main

import "github.com/winnow-project/winnow/internal/server/console"

func init() { serverParts = append(serverParts, console.Mount) }
