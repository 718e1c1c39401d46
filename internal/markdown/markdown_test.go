package markdown

import (
	"strings"
	"testing"
)

func TestTextStaysTextAndNothingLoadsFromOutside(t *testing.T) {
	for source, want := range map[string]string{
		"**a**\nb":                        "<p><strong>a</strong><br>\nb</p>",
		"<script>alert(1)</script>":       "<p>&lt;script&gt;alert(1)&lt;/script&gt;</p>",
		`\\server\share &lt;`:             `<p>\\server\share &amp;lt;</p>`,
		"    indented":                    "<p>indented</p>",
		"[1]: note":                       "<p>[1]: note</p>",
		"[a](javascript:alert(1))":        `<p><a href="">a</a></p>`,
		"![pixel](https://example.com/p)": "<p>pixel</p>",
		"![shot](attachment:a%20b.png)":   `<p><img src="cid:a%20b.png" alt="shot"></p>`,
	} {
		if got := strings.TrimSpace(HTML(source, func(name string) string { return "cid:" + name })); got != want {
			t.Errorf("%q gives %q, want %q", source, got, want)
		}
	}
}
