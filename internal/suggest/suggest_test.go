package suggest

import (
	"strings"
	"testing"
)

func TestOnlyALikelyNameIsSuggestedAmongFew(t *testing.T) {
	for _, c := range []struct{ name, known, want string }{
		{"veiws", "views title", `; did you mean "views"? (known: title, views)`},
		{"pass", "password", `; did you mean "password"?`},
		{"views", "标题 Up主", ` (known: Up主, 标题)`},
		{"spend", "bought", ` (known: bought)`},
		{"spend", "a b c e f g h i j k l m o", `; did you mean "e"?`},
	} {
		if got := Unknown("tag", c.name, strings.Fields(c.known)).Error(); got != `unknown tag "`+c.name+`"`+c.want {
			t.Errorf("%s among %s: %s", c.name, c.known, got)
		}
	}
}
