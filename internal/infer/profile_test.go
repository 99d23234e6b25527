package infer

import (
	"testing"

	"github.com/winnow-project/winnow/schema/record"
)

func TestASmallCountIsAPlainInteger(t *testing.T) {
	at := cursor{batch: &record.Batch{Rows: make([]record.Row, 1)}}
	for text, want := range map[string]bool{"0": true, "1000": true, "999999999999999": true, "9007199254740993": false, "-1": false, "1.0": false, "1e3": false, "true": false} {
		var shape Shape
		if got := isSmallCount([]byte(text)); got != want || got && (shape.numberKind(at, text, &plainStyle) != KindInt || shape.Respelled || shape.Doubt != nil) {
			t.Errorf("%s: got %t and %+v", text, got, shape)
		}
	}
}
