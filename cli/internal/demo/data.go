package demo

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"strings"
	"time"
)

const (
	// LastDay is the last day that the data covers.
	LastDay = "2025-06-30"

	videoCount = 20_000
	userCount  = 5_000
	days       = 56
	day        = 24 * time.Hour
)

var end = time.Date(2025, 7, 1, 0, 0, 0, 0, time.UTC)

var categories = []struct {
	name     string
	subjects []string
}{
	{"cooking", []string{"sourdough bread", "ramen", "knife skills", "dumplings", "pizza dough", "fermentation"}},
	{"music", []string{"jazz piano", "fingerstyle guitar", "drum grooves", "synthesizers", "violin bowing"}},
	{"outdoors", []string{"mountain biking", "winter camping", "sea kayaking", "trail running", "bouldering"}},
	{"science", []string{"black holes", "volcanoes", "coral reefs", "quantum computers", "prime numbers"}},
	{"crafts", []string{"pottery glazing", "dovetail joints", "watercolour", "knitting", "bookbinding"}},
}

var (
	titles = []string{
		"%s for beginners", "What nobody tells you about %s", "%s in ten minutes", "A year of %s", "Five mistakes in %s",
		"%s, explained slowly", "The history of %s", "Is %s worth it?", "Advanced %s", "Your questions on %s answered",
	}
	sentences = []string{
		"We start from the basics of %s.", "This took three weeks to film.", "There is a comparison with %s near the end.",
		"Chapters and sources are listed below.", "Next time we try %s.", "Filmed in one take.", "Subtitles are available.",
	}
)

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

func writeVideos(out io.Writer) error {
	random, encoder := rand.New(rand.NewPCG(1, 1)), json.NewEncoder(out)
	for id := range videoCount {
		category := pick(random, categories)
		subject := pick(random, category.subjects)
		title := fmt.Sprintf(pick(random, titles), subject)
		var description []string
		for _, i := range random.Perm(len(sentences))[:3] {
			description = append(description, strings.ReplaceAll(sentences[i], "%s", pick(random, category.subjects)))
		}
		views := int64(math.Exp(8 + 2*random.NormFloat64()))
		err := encoder.Encode(map[string]any{
			"id": 1000 + id, "title": fmt.Sprintf("%s%s (part %d)", strings.ToUpper(title[:1]), title[1:], 1+random.IntN(40)),
			"description": strings.Join(description, " "), "tags": strings.Fields(subject), "category": category.name,
			"published": end.Add(-time.Duration(1+random.IntN(3*365*24)) * time.Hour), "public": random.IntN(20) > 0,
			"views": views, "likes": random.Int64N(views/10 + 1),
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// writeEvents gives each user a first day, a favourite category and an interest that fades.
func writeEvents(out io.Writer) error {
	random := rand.New(rand.NewPCG(2, 2))
	rows := [][]string{{"user", "time", "action", "category"}}
	for user := range userCount {
		favourite, interest, fading := pick(random, categories).name, 1.0, 0.88+0.12*random.Float64()
		for d := random.IntN(days); d < days; d, interest = d+1, interest*fading {
			at, category := end.Add(time.Duration(d-days)*day+time.Duration(random.IntN(23*60))*time.Minute), favourite
			if random.IntN(8) == 0 {
				category = pick(random, categories).name
			}
			for step, chance := range []float64{interest, 0.15, 0.1} {
				if random.Float64() >= chance {
					break
				}
				at = at.Add(time.Duration(1+random.IntN(15)) * time.Minute)
				rows = append(rows, []string{fmt.Sprintf("u%05d", user), at.Format(time.DateTime), []string{"view", "like", "subscribe"}[step], category})
			}
		}
	}
	return csv.NewWriter(out).WriteAll(rows)
}
