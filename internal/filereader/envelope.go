package filereader

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

const (
	envelopeFiles = 16
	envelopeBytes = 4 << 20 // over all those files
	envelopeDepth = 10
)

// These match keys in lower case, without _ and -.
var (
	statusKey  = regexp.MustCompile(`^(err(or)?|ret|result|status)?(code|no)$|^(status|success|ok|ret)$`)
	successful = regexp.MustCompile(`(?i)^(0|1|200|ok|true|success)$`)
	// bookkeepingKey may differ from one page of an answer to the next, and says nothing of its rows.
	bookkeepingKey = regexp.MustCompile(`page|paging|pagination|cursor|offset|token|etag|^(request|trace|log|scroll)id$|total|more|maxscore|` +
		`^(next|prev|previous|before|after|start|from|to|limit|size|count|pn|ps|took|meta|links|shards|msg|message|ts|timestamp)$`)
	holderKey = regexp.MustCompile(`^(data|results?|response|body|payload|items|rows|records|hits|docs|node)$|list$`)
	rowKey    = regexp.MustCompile(`id$|^(name|title|url|sku)$`)
)

// outline sums up the values at one path of keys. The items of a list are at the list's own path.
type outline struct {
	key, folded string
	within      []*outline
	// values counts the scalars at this path and below it.
	objects, values int
	listed          bool
	first           string
	varies, success bool
}

// FindRows returns the rows_at of files that wrap their rows, as saved answers of an API do, or else "".
// It looks only at their starts, and leaves any fault in them for Read to report.
func FindRows(files []File, options Options) string {
	s, err := options.parse()
	if err != nil {
		return ""
	}
	var top outline
	files = files[:min(len(files), envelopeFiles)]
	for _, file := range files {
		in, err := open(file.Path, s)
		if err != nil {
			continue
		}
		if in.format == JSON {
			decoder := json.NewDecoder(io.LimitReader(in.text, envelopeBytes/int64(len(files))))
			decoder.UseNumber()
			for err == nil {
				err = top.add(decoder, 0)
			}
		}
		in.close()
	}
	return strings.Join(top.pathToRows(), ".")
}

func (o *outline) add(decoder *json.Decoder, depth int) error {
	if depth > envelopeDepth {
		o.values++
		return decoder.Decode(&skipped{})
	}
	token, err := decoder.Token()
	switch {
	case err != nil || token == nil:
		return err
	case token == json.Delim('['):
		o.listed = true
		for err == nil && decoder.More() {
			err = o.add(decoder, depth+1)
		}
	case token == json.Delim('{'):
		o.objects++
		for err == nil && decoder.More() {
			err = o.addMember(decoder, depth)
		}
	default:
		o.addScalar(fmt.Sprint(token))
		return nil
	}
	if err == nil {
		_, err = decoder.Token()
	}
	return err
}

func (o *outline) addMember(decoder *json.Decoder, depth int) error {
	token, err := decoder.Token()
	if err != nil {
		return err
	}
	key := fmt.Sprint(token)
	i := slices.IndexFunc(o.within, func(inner *outline) bool { return inner.key == key })
	if i < 0 && len(o.within) == MaxStructFields {
		o.values++
		return decoder.Decode(&skipped{})
	} else if i < 0 {
		i = len(o.within)
		o.within = append(o.within, &outline{key: key, folded: strings.ToLower(strings.NewReplacer("_", "", "-", "").Replace(key))})
	}
	inner := o.within[i]
	before := inner.values
	err = inner.add(decoder, depth+1)
	o.values += inner.values - before
	return err
}

func (o *outline) addScalar(text string) {
	if o.values == 0 {
		o.first = text
	}
	o.values++
	o.varies = o.varies || text != o.first
	o.success = o.success || statusKey.MatchString(o.folded) && successful.MatchString(text)
}

// pathToRows goes down through objects that only wrap something, and returns the way to the last that is worth going to.
func (o *outline) pathToRows() (found []string) {
	var path []string
	answer := false
	for {
		inner := o.likeliest()
		hasStatus := slices.ContainsFunc(o.within, func(member *outline) bool { return member.success })
		answer = answer || hasStatus
		if inner == nil || !o.onlyWraps(inner, answer) {
			return found
		}
		path = append(path, inner.key)
		if inner.listed || holderKey.MatchString(inner.folded) && (hasStatus || found != nil) {
			found = path
		}
		o = inner
	}
}

// likeliest returns the member with objects that is named as a holder of rows or, of several or none, has the most values. It may be nil.
func (o *outline) likeliest() *outline {
	members := slices.DeleteFunc(slices.Clone(o.within), func(member *outline) bool {
		return member.objects == 0 || member.key == "" || strings.Contains(member.key, ".")
	})
	if len(members) == 0 {
		return nil
	}
	return slices.MaxFunc(members, func(a, b *outline) int {
		return cmp.Or(btoi(holderKey.MatchString(a.folded))-btoi(holderKey.MatchString(b.folded)), a.values-b.values)
	})
}

// onlyWraps reports whether the objects here have nothing of their own to say beside inner, as an order has beside its items.
func (o *outline) onlyWraps(inner *outline, inAnswer bool) bool {
	holds := holderKey.MatchString(inner.folded)
	if o.objects == 1 { // Nothing can vary, so go by the names.
		hasID := slices.ContainsFunc(o.within, func(member *outline) bool { return member.folded == "id" })
		return holds && (inner.objects > 1 || !hasID) || inner.objects > 1 && inner.values*2 > o.values && !hasID || len(o.within) == 1
	}
	if !holds && inner.values*2 < o.values {
		return false
	}
	for _, member := range o.within {
		switch {
		case member == inner || member.success || bookkeepingKey.MatchString(member.folded):
		case inAnswer && holds:
			if member.varies && rowKey.MatchString(member.folded) {
				return false
			}
		case member.changes():
			return false
		}
	}
	return true
}

func (o *outline) changes() bool {
	return o.varies || slices.ContainsFunc(o.within, (*outline).changes)
}

func btoi(b bool) int {
	if b {
		return 1
	}
	return 0
}
