// Command winnow builds search index packages and audiences from large tables.
package main

import "github.com/winnow-project/winnow/cli"

func main() { cli.Main() }
