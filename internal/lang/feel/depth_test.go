package feel_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/potok/potok/internal/lang/feel"
)

func TestNestingAndRecursionDoNotMultiply(t *testing.T) {
	for _, link := range []string{".a", " = 1", "[1]", "()"} {
		body := "f(n + 1)"
		for range 90 {
			body = "(" + body + ")" + strings.Repeat(link, 90)
		}
		if _, err := evaluate("{f: function(n) " + body + ", r: f(1)}.r"); !errors.Is(err, feel.ErrLimit) ||
			!strings.Contains(err.Error(), "together") {
			t.Errorf("with %q it fails with %v", link, err)
		}
	}
	if got, err := evaluate(
		"{f: function(n) if n = 0 then 0 else ((((((((((1 + f(n - 1))))))))))), r: f(900)}.r"); got != "900" {
		t.Errorf("a recursion within the limits gives %s, %v", got, err)
	}
}
