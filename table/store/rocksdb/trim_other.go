//go:build !linux

package rocksdb

func (s *Store) keepTrimmingMemory() {}
