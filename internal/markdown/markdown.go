// Package markdown renders what people write in tickets, for mail.
package markdown

import (
	"net/url"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// converter has no parser for HTML, so tags stay text. Nor does it take indented
// lines for code, a line of dashes for a heading, or "[1]: note" for a definition.
var converter = goldmark.New(
	goldmark.WithParser(parser.NewParser(
		parser.WithBlockParsers(
			util.Prioritized(parser.NewThematicBreakParser(), 200),
			util.Prioritized(parser.NewListParser(), 300),
			util.Prioritized(parser.NewListItemParser(), 400),
			util.Prioritized(parser.NewATXHeadingParser(), 600),
			util.Prioritized(parser.NewFencedCodeBlockParser(), 700),
			util.Prioritized(parser.NewBlockquoteParser(), 800),
			util.Prioritized(indentedParagraphs{parser.NewParagraphParser()}, 1000)),
		parser.WithInlineParsers(
			util.Prioritized(parser.NewCodeSpanParser(), 100),
			util.Prioritized(parser.NewLinkParser(), 200),
			util.Prioritized(parser.NewEmphasisParser(), 500)))),
	goldmark.WithExtensions(extension.Linkify, extension.Strikethrough, extension.Table),
	goldmark.WithRendererOptions(html.WithHardWraps(), html.WithWriter(literalWriter{html.DefaultWriter})),
)

type indentedParagraphs struct{ parser.BlockParser }

func (indentedParagraphs) CanAcceptIndentedLine() bool { return true }

// literalWriter keeps backslashes and ampersands, as in \\server\share.
type literalWriter struct{ html.Writer }

func (w literalWriter) Write(out util.BufWriter, source []byte) { w.RawWrite(out, source) }

// HTML renders Markdown. The result loads nothing from outside: an image shows only if it is
// written as ![text](attachment:NAME) and image, which may be nil, gives an address for that name.
func HTML(source string, image func(name string) string) string {
	data := []byte(source)
	root := converter.Parser().Parse(text.NewReader(data))
	var unshown []*ast.Image
	_ = ast.Walk(root, func(n ast.Node, entering bool) (ast.WalkStatus, error) { // this visitor never fails
		if img, ok := n.(*ast.Image); ok && entering {
			if img.Destination = address(string(img.Destination), image); len(img.Destination) == 0 {
				unshown = append(unshown, img)
			}
		}
		return ast.WalkContinue, nil
	})
	for _, img := range unshown {
		for img.HasChildren() {
			img.Parent().InsertBefore(img.Parent(), img, img.FirstChild())
		}
		img.Parent().RemoveChild(img.Parent(), img)
	}
	var out strings.Builder
	_ = converter.Renderer().Render(&out, data, root) // a Builder takes everything
	return out.String()
}

func address(destination string, image func(name string) string) []byte {
	escaped, attached := strings.CutPrefix(destination, "attachment:")
	name, err := url.PathUnescape(escaped)
	if !attached || err != nil || image == nil {
		return nil
	}
	return []byte(image(name))
}
