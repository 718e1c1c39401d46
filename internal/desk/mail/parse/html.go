package parse

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/microcosm-cc/bluemonday"
	"golang.org/x/net/html"
)

var blocks = strings.Fields("p div br tr li ul ol table blockquote pre hr h1 h2 h3 h4 h5 h6 dl dt dd")

// policy keeps structure and links. It has no styles, and no image that is not in the mail itself.
var policy = func() *bluemonday.Policy {
	p := bluemonday.NewPolicy()
	p.AllowElements(blocks...)
	p.AllowElements(
		strings.Fields("b strong i em u s strike sub sup code small span td th thead tbody tfoot caption")...)
	p.AllowAttrs("colspan", "rowspan").Matching(regexp.MustCompile(`^\d{1,2}$`)).OnElements("td", "th")
	p.AllowAttrs("href").Matching(regexp.MustCompile(`(?i)^\s*(https?://|mailto:|tel:)`)).OnElements("a")
	p.AllowAttrs("src").Matching(regexp.MustCompile(`(?i)^(cid:|data:image/(png|jpeg|gif|webp);base64,)`)).
		OnElements("img")
	p.AllowURLSchemes("http", "https", "mailto", "tel", "cid")
	p.AllowDataURIImages()
	p.RequireNoReferrerOnLinks(true).AddTargetBlankToFullyQualifiedLinks(true)
	return p
}()

var enclosedImage = regexp.MustCompile(`(?i)<img src="cid:([^"]*)"/?>`)

// Sanitise returns HTML that runs nothing and loads nothing from outside. The source of an enclosed
// image becomes "cid:" and what rename gives for its content id. If that is empty, the image is dropped.
func Sanitise(markup string, rename func(contentID string) string) string {
	return enclosedImage.ReplaceAllStringFunc(policy.Sanitize(markup), func(tag string) string {
		id, _ := url.PathUnescape(html.UnescapeString(enclosedImage.FindStringSubmatch(tag)[1])) // "" names no image
		if name := rename(id); id != "" && name != "" {
			return `<img src="cid:` + html.EscapeString(name) + `">`
		}
		return ""
	})
}

// textWriter collapses white space as a browser does, and marks quoted lines with ">".
type textWriter struct {
	out          strings.Builder
	breaks       int // that are due before the next word
	space        bool
	quotes, pres int
}

func (w *textWriter) write(text string) {
	for _, r := range text {
		switch {
		case w.pres > 0 && r == '\n':
			w.breaks++
		case unicode.IsSpace(r) && w.pres == 0:
			w.space = true
		default:
			if w.out.Len() == 0 || w.breaks > 0 {
				w.out.WriteString(strings.Repeat("\n", min(w.breaks, 2)) + strings.Repeat("> ", min(w.quotes, 5)))
			} else if w.space {
				w.out.WriteByte(' ')
			}
			w.out.WriteRune(r)
			w.breaks, w.space = 0, false
		}
	}
}

// plainText returns the words of an HTML mail, in which [Fold] finds the quote as it does in plain mail.
func plainText(markup string) string {
	var w textWriter
	var link string
	var linkStart int
	var unshown bool
	for tokens := html.NewTokenizer(strings.NewReader(markup)); tokens.Next() != html.ErrorToken; {
		token := tokens.Token()
		step := 1
		if token.Type == html.EndTagToken {
			step = -1
		}
		switch name := token.Data; {
		case token.Type == html.TextToken && !unshown:
			w.write(token.Data)
		case token.Type == html.TextToken, token.Type == html.CommentToken, token.Type == html.DoctypeToken:
		case name == "style" || name == "script" || name == "title":
			unshown = token.Type == html.StartTagToken
		case name == "br":
			w.breaks++
		case name == "td" || name == "th":
			w.space = true
		case name == "a" && step > 0:
			link, linkStart = "", w.out.Len()
			if i := slices.IndexFunc(token.Attr, func(a html.Attribute) bool { return a.Key == "href" }); i >= 0 {
				link = token.Attr[i].Val
			}
		case name == "a":
			label := strings.TrimSpace(w.out.String()[linkStart:])
			if strings.HasPrefix(link, "http") && label != "" &&
				!strings.Contains(link, strings.TrimLeft(label, "> ")) {
				w.write(" (" + link + ")")
			}
			link = ""
		case slices.Contains(blocks, name):
			w.breaks = max(w.breaks, 1)
			switch {
			case name == "blockquote":
				w.quotes = max(0, w.quotes+step)
			case name == "pre":
				w.pres = max(0, w.pres+step)
			case name == "li" && step > 0:
				w.write("- ")
			case name == "p" && step < 0:
				w.breaks = 2
			}
		}
	}
	return strings.TrimLeft(w.out.String(), "\n")
}
