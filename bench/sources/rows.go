package main

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

// video is a row of about 400 bytes as JSON.
type video struct {
	ID          int       `json:"id"`
	Title       string    `json:"title"`
	Description string    `json:"description"`
	Category    string    `json:"category"`
	Price       float64   `json:"price"`
	Published   time.Time `json:"published"`
	Views       int       `json:"views"`
}

// newVideo returns a row that depends only on its id.
func newVideo(id int) video {
	random := rand.New(rand.NewPCG(uint64(id), 1))
	words := func(count int) string {
		var text []byte
		for range count {
			for word := random.IntN(1 << (6 + random.IntN(26))); word > 0; word /= 26 {
				text = append(text, byte('a'+word%26))
			}
			text = append(text, ' ')
		}
		return strings.TrimSpace(string(text))
	}
	return video{
		ID: id, Title: words(8) + " 视频", Description: words(45), Category: fmt.Sprint("category ", random.IntN(40)),
		Price: float64(1+random.IntN(9999)) / 100, Published: time.Unix(1.5e9+random.Int64N(2e8), 0).UTC(), Views: 1 + random.IntN(1e6),
	}
}

// Updates jump about the table by this stride, and give each row more views than any had before.
const (
	updateStride = 7919 * 7907
	updatedViews = 2_000_000
)

func (b *benchmark) update(n int) video {
	v := newVideo(1 + n*updateStride%b.rows)
	v.Views = updatedViews + n
	return v
}

func (v video) json() []byte {
	text, _ := json.Marshal(v) // which has no field that can fail
	return text
}

// stored is the row as `table get` prints it.
func (v video) stored() string {
	return strings.Replace(string(v.json()), fmt.Sprint(v.ID), fmt.Sprintf(`"%d"`, v.ID), 1)
}

func (v video) sql() string {
	return fmt.Sprintf("(%d,'%s','%s','%s',%.2f,'%s',%d)", v.ID, v.Title, v.Description, v.Category, v.Price, v.Published.Format(time.DateTime), v.Views)
}

func (v video) debezium() []byte {
	return fmt.Appendf(nil, `{"before":null,"after":%s,"source":{"connector":"mysql","ts_ms":1700000000000,"db":"shop","table":"videos"},"op":"c"}`, v.json())
}

func (v video) protobuf() []byte {
	number := func(data []byte, field protowire.Number, value int) []byte {
		return protowire.AppendVarint(protowire.AppendTag(data, field, protowire.VarintType), uint64(value))
	}
	data := number(nil, 1, v.ID)
	for i, text := range []string{v.Title, v.Description, v.Category} {
		data = protowire.AppendString(protowire.AppendTag(data, protowire.Number(2+i), protowire.BytesType), text)
	}
	data = protowire.AppendFixed64(protowire.AppendTag(data, 5, protowire.Fixed64Type), math.Float64bits(v.Price))
	data = protowire.AppendBytes(protowire.AppendTag(data, 6, protowire.BytesType), number(nil, 1, int(v.Published.Unix())))
	return number(data, 7, v.Views)
}
