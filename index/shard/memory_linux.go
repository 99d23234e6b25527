package shard

import "syscall"

// adviseHugePages is only advice, so a refusal does not matter.
func adviseHugePages(memory []byte) { _ = syscall.Madvise(memory, syscall.MADV_HUGEPAGE) }
