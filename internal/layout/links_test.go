package layout

import (
	"io/fs"
	"path"
	"regexp"
	"strings"
	"testing"
)

var (
	codeBlock = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	codeSpan  = regexp.MustCompile("`[^`\n]*`")
	link      = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	// symbolLink is a link such as [`Runner.Do`](commands.go), whose file must declare the last name.
	symbolLink  = regexp.MustCompile("\\[`(?:\\w+\\.)?(\\w+)`\\]\\(([^)\\s]+\\.go)\\)")
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

// anchors returns the fragments that GitHub makes of a page's headings.
func anchors(page string) map[string]bool {
	found := map[string]bool{}
	for _, m := range heading.FindAllStringSubmatch(codeBlock.ReplaceAllString(page, ""), -1) {
		text := punctuation.ReplaceAllString(link.ReplaceAllString(m[1], ""), "")
		found[strings.ReplaceAll(strings.ToLower(text), " ", "-")] = true
	}
	return found
}

func TestLinksInTheDocumentationResolve(t *testing.T) {
	linked := map[string]bool{}
	pages := files(t, []string{".md"}, "venv")
	for _, page := range pages {
		text := codeBlock.ReplaceAllString(read(t, page), "")
		for _, m := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(text, ""), -1) {
			if strings.Contains(m[1], ":") {
				continue
			}
			file, fragment, _ := strings.Cut(m[1], "#")
			target := page
			if file != "" {
				target = path.Join(path.Dir(page), file)
				linked[target] = true
			}
			if _, err := fs.Stat(repository, target); err != nil {
				t.Errorf("%s links to %s, which does not exist", page, m[1])
			} else if fragment != "" && !anchors(read(t, target))[fragment] {
				t.Errorf("%s links to %s, but that page has no such heading", page, m[1])
			}
		}
		for _, m := range symbolLink.FindAllStringSubmatch(text, -1) {
			source, err := fs.ReadFile(repository, path.Join(path.Dir(page), m[2]))
			declaration := regexp.MustCompile(`(?m)^(func (\(.*?\) )?|type |var |const )` + m[1] + `\b`)
			if err == nil && !declaration.Match(source) {
				t.Errorf("%s links to %s for %s, which that file does not declare", page, m[2], m[1])
			}
		}
	}
	for _, page := range pages {
		if path.Dir(page) == "docs" && !linked[page] {
			t.Errorf("no page links to %s; add it to the table in README.md", page)
		}
	}
}
