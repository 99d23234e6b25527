package blob

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyASilentRequestIsTriedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		attempts := 0
		err := request(t.Context(), "read", "gs://b/o", func(ctx context.Context, alive func()) error {
			attempts++
			for range 3 {
				time.Sleep(stallLimit - time.Second)
				alive()
			}
			if ctx.Err() != nil {
				t.Error("a slow request was cut off")
			}
			<-ctx.Done()
			return ctx.Err()
		})
		if attempts != 7 || !errors.Is(err, errStalled) {
			t.Errorf("%d attempts ended with %v", attempts, err)
		}
	})
}
