package hive

import (
	"fmt"
	"slices"
	"testing"

	"github.com/winnow-project/winnow/schema/config"
)

func TestALatePartitionIsNoticedAmongThoseRemembered(t *testing.T) {
	s := Source{Hive: config.Hive{Incremental: true}}
	var all []partition
	for hour := range rememberedPartitions + 10 {
		all = append(all, partition{Name: fmt.Sprint("hour=", hour), Digest: "d"})
	}
	for late, want := range map[int]int{3: len(all), 20: 20, len(all) - 2: len(all) - 2} {
		loaded := s.placeAt(slices.Delete(slices.Clone(all), late, late+1))
		if got := s.firstDue(all, loaded); got != want || len(loaded.Earlier) != rememberedPartitions {
			t.Errorf("with partition %d late, %d is due, and %d are remembered", late, got, len(loaded.Earlier))
		}
	}
}
