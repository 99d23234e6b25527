package spelling

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

const maxOffsetHours = 15

var (
	// ZoneMinutes holds how far ahead of UTC each abbreviation is. Those in wide use for several zones are left out.
	ZoneMinutes = map[string]int{
		"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 60, "BST": 60, "CET": 60, "CEST": 120, "EET": 120, "EEST": 180, "MSK": 180,
		"HKT": 480, "SGT": 480, "AWST": 480, "JST": 540, "KST": 540, "ACST": 570, "ACDT": 630, "AEST": 600, "AEDT": 660, "NZST": 720, "NZDT": 780,
		"EDT": -240, "EST": -300, "CDT": -300, "MDT": -360, "MST": -420, "PDT": -420, "PST": -480, "AKDT": -480, "AKST": -540, "HST": -600,
	}

	// ZonePattern divides a time from the zone after it, in Go and in SQL. Its groups are the date and time of day,
	// the sign, hours and minutes of an offset, and the zone's name. A name that follows an offset adds nothing.
	ZonePattern = `^([^:]*(?::\d\d)+(?:\.\d+)?(?: [AP]M)?) ?(?:` +
		`(?:UTC|GMT)?([-+])(\d\d?)(?::?(\d\d))?(?: [A-Z]{3,5}| [-+]\d+| ?\(.*\)|\[.*\])?|` +
		`(` + strings.Join(slices.Sorted(maps.Keys(ZoneMinutes)), "|") + `|[A-Z]\w+/[-+\w/]+))$`

	zoneAfterTime = regexp.MustCompile(ZonePattern)
	unclearZone   = regexp.MustCompile(`:\d\d.* (CST|IST|AST)$`)
	errZone       = &Error{Cause: "names a zone that has several meanings", Fix: "write its offset, such as +08:00, in place of the letters"}

	loadedZones sync.Map // of *time.Location by name
)

// cutZone divides text such as 2024-01-05 23:30:02 -0500 into a time with no zone, and the zone. That is nil if there is none.
func cutZone(text string) (clock string, zone *time.Location) {
	if !mayEndInZone(text) {
		return text, nil
	}
	groups := zoneAfterTime.FindStringSubmatch(text)
	if groups == nil {
		return text, nil
	}
	clock, sign, name := groups[1], groups[2], groups[5]
	if strings.Contains(name, "/") {
		return clock, loadZone(name)
	}
	hours, _ := strconv.Atoi(sign + groups[3]) // 0 if there are none
	minutes, _ := strconv.Atoi(sign + groups[4])
	if max(hours, -hours) > maxOffsetHours || max(minutes, -minutes) >= 60 {
		return text, nil
	}
	return clock, time.FixedZone("", 60*(60*hours+minutes+ZoneMinutes[name]))
}

// mayEndInZone spares the pattern to text with no time of day, or with nothing after that.
func mayEndInZone(text string) bool {
	_, rest, _ := strings.Cut(text, ":")
	after := strings.TrimLeft(rest, "0123456789:.")
	return after != rest && after != "" && after != " AM" && after != " PM"
}

// loadZone returns nil for a name that no zone has.
func loadZone(name string) *time.Location {
	if loaded, ok := loadedZones.Load(name); ok {
		return loaded.(*time.Location)
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil
	}
	loadedZones.Store(strings.Clone(name), zone)
	return zone
}

// NotTime says why text has no reading as a date or time.
func NotTime(text string) error {
	if unclearZone.MatchString(text) {
		return errZone
	}
	return ErrNotTime
}
