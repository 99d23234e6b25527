package export

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/winnow-project/winnow/internal/suggest"
)

// buckets is how finely ids are divided: a hundredth of a percent.
const buckets = 10_000

// The arms of a holdout.
const (
	Holdout   = "holdout"
	Treatment = "treatment"
)

// Split assigns each id to an arm, by the id and the salt alone. So an id
// keeps its arm from run to run, whoever else is in the audience.
type Split struct {
	salt  string
	names []string
	ends  []int // each arm's last bucket plus one
}

// NewSplit reads arms written as `a=50,b=50`, in percent.
func NewSplit(arms, salt string) (*Split, error) {
	if salt == "" {
		return nil, errors.New("a split needs a salt, such as the campaign's name; the same salt always gives the same arms")
	}
	s, total := &Split{salt: salt}, 0
	for arm := range strings.SplitSeq(arms, ",") {
		name, share, _ := strings.Cut(arm, "=")
		name = strings.TrimSpace(name)
		percent, err := strconv.ParseFloat(strings.TrimSuffix(strings.TrimSpace(share), "%"), 64)
		if inRange := percent >= 0 && percent <= 100; err != nil || !inRange || name == "" || slices.Contains(s.names, name) {
			return nil, fmt.Errorf("%q is not an arm: give each a name of its own and a percentage, as in a=50,b=50", arm)
		}
		total += int(math.Round(percent * buckets / 100))
		s.names, s.ends = append(s.names, name), append(s.ends, total)
	}
	if total != buckets {
		return nil, fmt.Errorf("the arms add up to %g%%, not 100%%", float64(total)*100/buckets)
	}
	return s, nil
}

// NewHoldout returns a split into Holdout and Treatment. A larger percentage keeps those that a smaller one held out.
func NewHoldout(percent float64, salt string) (*Split, error) {
	percent = math.Round(percent*100) / 100
	return NewSplit(fmt.Sprintf("%s=%g,%s=%g", Holdout, percent, Treatment, 100-percent), salt)
}

// Arm returns the arm of an id. Its bucket is the first 8 bytes of the SHA-256 of `salt:id`, big-endian, modulo 10,000.
func (s *Split) Arm(id string) string {
	hash := sha256.Sum256([]byte(s.salt + ":" + id))
	bucket := int(binary.BigEndian.Uint64(hash[:]) % buckets)
	return s.names[slices.IndexFunc(s.ends, func(end int) bool { return bucket < end })]
}

func (s *Split) checkArm(name string) error {
	if s == nil {
		return errors.New("an arm needs a split or a holdout")
	}
	if !slices.Contains(s.names, name) {
		return suggest.Unknown("arm", name, s.names)
	}
	return nil
}
