package console

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/winnow-project/winnow/profiling"
)

// Jobs are commands, whose errors advise flags and other commands. A page offers a button instead.

// setback is an error in plain words, with the button that gets past it if there is one.
type setback struct {
	Text   string  `json:"text"`
	Button *button `json:"button,omitempty"`
}

// button starts a job through a Route, opens a Page, or asks before it sends a Delivery.
type button struct {
	Label    string `json:"label"`
	Route    string `json:"route,omitempty"`
	Page     string `json:"page,omitempty"`
	Request  any    `json:"request,omitempty"`
	Delivery string `json:"delivery,omitempty"`
}

// allowance is a flag with which a command that refused goes ahead.
type allowance struct {
	flag, label string
	value       any
}

var allowances = []allowance{
	{"allow-shrink", "Publish it anyway", true},
	{"allow-stale", "Go ahead anyway", true},
	{"max-bad-rows", "Build without those rows", math.MaxInt32},
}

var (
	commandLine   = regexp.MustCompile("(^|[ `])--[a-z]+[a-z-]*|`winnow ")
	runID         = regexp.MustCompile(`\b[Rr]un \d{8}-\d{6}-[a-z0-9]+`)
	advisedDay    = regexp.MustCompile(`use (\d{4}-\d\d-\d\d) as the date`)
	templatePlace = regexp.MustCompile(`\btemplates/(\S+?)\.sql(?::(\d+))?`)
	failedTag     = regexp.MustCompile(`\btags?[ .]([^\s:,]+)`)
	engineError   = regexp.MustCompile(`\b(Binder|Catalog|Parser|Conversion|Invalid Input|Out of Range|Out of Memory|Not implemented|INTERNAL) Error: `)
)

// setbackOf rewords the error of a job, or of one of its deliveries. The job, or the day that it is about, may be "".
func setbackOf(message, job, day string) setback {
	return setback{Text: plainWords(message), Button: buttonFor(message, job, day)}
}

func buttonFor(message, job, day string) *button {
	if advised := advisedDay.FindStringSubmatch(message); advised != nil {
		return &button{Label: "Run for " + advised[1], Route: "run", Request: runRequest{Day: advised[1]}}
	}
	if place := templatePlace.FindStringSubmatch(message); place != nil {
		return &button{Label: "Open the template", Page: "template", Request: object{"name": place[1]}}
	}
	if day != "" && strings.Contains(message, "run --force") {
		return &button{Label: "Compute everything again", Route: "run", Request: runRequest{Day: day, Force: true}}
	}
	if day != "" && strings.Contains(message, profiling.ErrOutdated.Error()) {
		return &button{Label: "Run " + day + " again", Route: "run", Request: runRequest{Day: day}}
	}
	for _, allowed := range allowances {
		if job != "" && strings.Contains(message, "--"+allowed.flag) {
			return &button{Label: allowed.label, Route: "again", Request: againRequest{Job: job, Allow: allowed.flag}}
		}
	}
	return nil
}

func plainWords(message string) string {
	message = strings.ReplaceAll(message, "IO Error: ", "") // What follows names the file and the cause.
	if class := engineError.FindStringSubmatch(message); class != nil {
		return describeEngineError(message, class[1])
	}
	var lines []string
	for line := range strings.Lines(runID.ReplaceAllString(message, "the run")) {
		var kept []string
		for sentence := range strings.SplitSeq(strings.TrimRight(line, ".\n"), ". ") {
			if sentence = withoutCommandLine(sentence); sentence != "" {
				kept = append(kept, sentence)
			}
		}
		if len(kept) > 0 {
			lines = append(lines, asSentence(strings.Join(kept, ". ")))
		}
	}
	return cmp.Or(strings.Join(lines, "\n"), "It did not work.")
}

// withoutCommandLine cuts a sentence before the advice that first names a flag or a command.
func withoutCommandLine(sentence string) string {
	found := commandLine.FindStringIndex(sentence)
	if found == nil {
		return sentence
	}
	end := 0
	for _, separator := range []string{", or ", "; ", ": "} {
		end = max(end, strings.LastIndex(sentence[:min(found[0]+1, len(sentence))], separator))
	}
	return sentence[:end]
}

// asSentence leaves the case of a first word that may be a name or a path.
func asSentence(text string) string {
	word, _, _ := strings.Cut(text, " ")
	if strings.Contains(" a an the there no nothing since source table tag version index rows delivery ", " "+word+" ") {
		first, size := utf8.DecodeRuneInString(text)
		text = string(unicode.ToUpper(first)) + text[size:]
	}
	if strings.HasSuffix(text, ":") || strings.HasSuffix(text, "?") {
		return text
	}
	return text + "."
}

func describeEngineError(message, class string) string {
	what := "The run failed"
	if tag := failedTag.FindStringSubmatch(message); tag != nil {
		what = "The tag " + tag[1] + " could not be computed"
	}
	where := "a query"
	if place := templatePlace.FindStringSubmatch(message); place != nil && place[2] != "" {
		where = fmt.Sprintf("line %s of the template %s", place[2], place[1])
	} else if place != nil {
		where = "the template " + place[1]
	}
	switch class {
	case "Out of Memory":
		return what + ": " + where + " needs more memory than the run may use."
	case "Conversion", "Invalid Input", "Out of Range":
		return what + ": the data has a value that " + where + " cannot use."
	}
	return what + ": there is a mistake in " + where + "."
}
