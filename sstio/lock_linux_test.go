package sstio

import "testing"

func TestADatabaseThatIsOpenIsRefusedAndKeepsItsLock(t *testing.T) {
	db := openTestDB(t, "")
	db.put(numberedRows(3))
	for range 2 {
		_, err := Open(t.Context(), db.Name())
		wantError(t, err, "a program has open", "checkpoint")
	}
	_, err := Open(t.Context(), db.checkpoint())
	must(t, err)
}
