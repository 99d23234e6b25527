package rocksdb

import (
	"context"
	"io"
	"path/filepath"
	"sync"

	"github.com/linxGnu/grocksdb"

	"github.com/winnow-project/winnow/table/store"
)

// Files implements store.FileKeeper. Their readers apply no range deletion, so one must never cover a cell.
func (s *Store) Files(context.Context) (files []store.File, held io.Closer, err error) {
	err = s.use(func() error {
		if err := s.flushCells(); err != nil {
			return s.fail(err)
		}
		if err := s.db.DisableFileDeletions(); err != nil {
			return err
		}
		held = &keptFiles{store: s, db: s.db}
		for _, file := range s.db.GetLiveFilesMetaData() { // by level, and newest first in level 0
			files = append(files, store.File{Path: filepath.Join(s.databaseDir(), file.Name), Size: file.Size, FirstKey: file.SmallestKey, LastKey: file.LargestKey})
		}
		return nil
	})
	return files, held, err
}

// flushCells leaves memory alone if it holds only marks, since every small file brings a compaction nearer.
func (s *Store) flushCells() error {
	inMemory := grocksdb.NewDefaultReadOptions()
	defer inMemory.Destroy()
	inMemory.SetReadTier(grocksdb.MemtableTier)
	inMemory.SetTotalOrderSeek(true)
	it := s.db.NewIterator(inMemory)
	it.SeekToFirst()
	hasCells := it.Valid() && string(it.KeySlice().Data()) < systemPrefix || it.Err() != nil
	it.Close()
	if !hasCells && s.db.GetProperty("rocksdb.num-deletes-active-mem-table") == "0" && s.db.GetProperty("rocksdb.num-deletes-imm-mem-tables") == "0" {
		return nil
	}
	options := grocksdb.NewDefaultFlushOptions()
	defer options.Destroy()
	return s.db.Flush(options)
}

type keptFiles struct {
	store *Store
	db    *grocksdb.DB
	once  sync.Once
}

func (k *keptFiles) Close() (err error) {
	k.once.Do(func() {
		// A database that has been closed since keeps nothing.
		_ = k.store.use(func() error {
			if k.store.db == k.db {
				err = k.db.EnableFileDeletions()
			}
			return nil
		})
	})
	return err
}
