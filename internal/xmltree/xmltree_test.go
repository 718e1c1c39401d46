package xmltree

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"
)

func parse(t *testing.T, text string) *Element {
	t.Helper()
	root, err := Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return root
}

func TestEncodings(t *testing.T) {
	for _, c := range []struct {
		name, declared, text string
		saved                encoding.Encoding
	}{
		{"plain", "UTF-8", "Prüfung €", unicode.UTF8},
		{"marked UTF-8", "utf-8", "Prüfung €", unicode.UTF8BOM},
		{"the mark wins", "ISO-8859-1", "Prüfung €", unicode.UTF8BOM},
		{"Notepad's Unicode", "UTF-8", "Prüfung €", unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)},
		{"UTF-16", "UTF-16", "Prüfung 😀", unicode.UTF16(unicode.BigEndian, unicode.UseBOM)},
		{"a .NET string saved as UTF-8", "utf-16", "Prüfung €", unicode.UTF8},
		{"Latin-1", "ISO-8859-1", "Prüfung", charmap.ISO8859_1},
		{"Windows", "windows-1251", "Поток", charmap.Windows1251},
		{"Japanese", "Shift_JIS", "承認", japanese.ShiftJIS},
	} {
		t.Run(c.name, func(t *testing.T) {
			data, err := c.saved.NewEncoder().
				String(fmt.Sprintf("<?xml version='1.0' encoding='%s'?>\r\n<a name='%s'>%[2]s</a>", c.declared, c.text))
			if err != nil {
				t.Fatal(err)
			}
			if root := parse(t, data); root.Attr("name") != c.text || root.Text() != c.text || root.Line != 2 {
				t.Errorf("got %q and %q on line %d", root.Attr("name"), root.Text(), root.Line)
			}
		})
	}
}

func TestNamespacesAndLines(t *testing.T) {
	root := parse(t, `<a xmlns="one" xmlns:p="two">
		<p:b
			p:x="1" x="2" xml:lang="en"><c xmlns="three" xmlns:p="four"><p:d/></c></p:b>
		<p:e/><f/><g xmlns=""/>
	</a>`)
	var got []string
	for e := range root.Walk() {
		got = append(got, fmt.Sprint(e.Space, " ", e.Name, " ", e.Line))
	}
	if want := []string{"one a 1", "two b 2", "three c 3", "four d 3", "two e 4", "one f 4", " g 4"}; !slices.Equal(got,
		want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if b := root.Child("two", "b"); b.AttrNS("two", "x") != "1" || b.Attr("x") != "2" {
		t.Errorf("attributes: %v", b.Attrs)
	}
	if missing := root.Child("one", "b"); missing.Child("one", "c").Attr("x")+missing.Text() != "" {
		t.Error("a missing element has content")
	}
}

func TestRefusals(t *testing.T) {
	var attrs strings.Builder
	for i := range MaxAttributes + 1 {
		fmt.Fprintf(&attrs, " a%d=''", i)
	}
	for _, c := range []struct {
		text, want string
		limit      bool
	}{
		{"", "the file is empty", false},
		{"{\"json\": 1}", "line 1: not XML", false},
		{"<a>\n<b>\n</a>", "line 3: </a> does not close <b> of line 2", false},
		{"<a>\n<b>", "ends before <b> of line 2", false},
		{"<a/>\n<a/>", "line 2: <a> is a second root", false},
		{"<a>\n<p:b/></a>", "line 2: the prefix of <p:b> is not declared", false},
		{"<a x='1' x='2'/>", "attribute x twice", false},
		{"<a>\nx && y</a>", `write "&" as "&amp;"`, false},
		{"<a>x < y</a>", `write "<" as "&lt;"`, false},
		{"<a>\nPr\xfcfung</a>", "line 2: the text is not UTF-8", false},
		{"<?xml version='1.0' encoding='klingon'?><a/>", "klingon", false},
		{`<!DOCTYPE a [<!ENTITY x "boom">]><a>&x;</a>`, "never expanded", false},
		{strings.Repeat("<a>", 200_000), "limit of 256 levels", true},
		{"<a" + attrs.String() + "/>", "limit of 256 attributes", true},
		{"<a>" + strings.Repeat("<!---->", MaxElements) + "</a>", "limit of 1000000 elements", true},
		{"<a" + strings.Repeat(" a=''", MaxEqualSigns+1), "limit of 2000000 attributes", true},
		{string(make([]byte, MaxBytes+1)), "limit of 32 MiB", true},
	} {
		_, err := Parse([]byte(c.text))
		if fault, ok := errors.AsType[*Error](err); !ok || fault.Limit != c.limit ||
			!strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40q: got %v, want %q", c.text, err, c.want)
		}
	}
}

const declaration = `<?xml version="1.0" encoding="UTF-8"?>` + "\n"

func TestWritingKeepsWhatWasRead(t *testing.T) {
	const text = declaration + `<!-- licence -->
<m:a xmlns:m="one" xmlns:same="one" note="two&#10;lines &#34;quoted&#34;">
  <!-- why --><?tool setting?>
  <same:b xmlns="two">mixed <i>text</i> &amp; "more"&#13;</same:b>
  <m:c />
</m:a>
<!-- end -->
`
	if got := string(parse(t, text).Bytes()); got != text {
		t.Errorf("got\n%s", got)
	}
}

func TestWritingAddedElements(t *testing.T) {
	root := parse(t, `<a xmlns="one" xmlns:ns1="taken"/>`)
	b := root.Add("one", "b")
	b.SetAttr("one", "x", "<\x00>")
	b.Add("", "bare").SetText("]]>")
	b.Add("taken", "c")
	const want = declaration + `<a xmlns="one" xmlns:ns1="taken">
  <b ns2:x="&lt;` + "\uFFFD" + `&gt;" xmlns:ns2="one">
    <bare xmlns="">]]&gt;</bare>
    <ns1:c />
  </b>
</a>
`
	if got := string(root.Bytes()); got != want {
		t.Errorf("got\n%s", got)
	}
}
