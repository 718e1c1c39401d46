package parse

import (
	"bytes"
	"io"
	"mime"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
)

// decode converts text by its label. Where that is missing, unknown or plainly wrong, the bytes decide
// between UTF-8, Windows-1251, KOI8-R and Windows-1252.
func decode(data []byte, label string) string {
	named, _ := htmlindex.Get(strings.Trim(label, `"' `)) // nil if it is unknown
	name := ""
	if named != nil {
		name, _ = htmlindex.Name(named)
	}
	_, oneByte := named.(*charmap.Charmap)
	doubtful := name == "" || name == "utf-8" || name == "replacement"
	if (doubtful || oneByte) && utf8.Valid(data) || doubtful && mostlyUTF8(data) {
		return strings.TrimPrefix(strings.ToValidUTF8(string(data), "\uFFFD"), "\uFEFF")
	}
	if !doubtful && name != "windows-1252" && name != "windows-1251" && name != "koi8-r" {
		return convert(data, named)
	}
	windows, koi := convert(data, charmap.Windows1251), convert(data, charmap.KOI8R)
	// Each of the two reads the other's small letters as capitals.
	switch {
	case name == "windows-1251" && (!shouts(windows) || likelihood(windows) >= likelihood(koi)):
		return windows
	case name == "koi8-r" && (!shouts(koi) || likelihood(koi) >= likelihood(windows)):
		return koi
	case (doubtful || name == "windows-1252") && !looksCyrillic(data):
		return convert(data, charmap.Windows1252)
	case likelihood(koi)+smallLetters(koi) > likelihood(windows)+smallLetters(windows):
		return koi
	}
	return windows
}

func convert(data []byte, from encoding.Encoding) string {
	text, _ := from.NewDecoder().Bytes(data) // a decoder replaces what it cannot read
	return string(text)
}

// mostlyUTF8 is true for UTF-8 that has a few broken characters, as when it is cut short.
func mostlyUTF8(data []byte) bool {
	good, bad := 0, 0
	for _, r := range string(data) {
		if r == utf8.RuneError {
			bad++
		} else if r >= utf8.RuneSelf {
			good++
		}
	}
	return good > 2*bad
}

// looksCyrillic tests whether whole words lie beyond ASCII. In a Latin script, only some letters of a word do.
func looksCyrillic(data []byte) bool {
	whole, mixed := 0, 0
	for word := range bytes.FieldsFuncSeq(data, func(r rune) bool {
		return r < utf8.RuneSelf && !unicode.IsLetter(r)
	}) {
		ascii := bytes.ContainsFunc(word, func(r rune) bool { return r < utf8.RuneSelf })
		letters := slices.ContainsFunc(word, func(b byte) bool { return b >= 0xC0 })
		if letters && ascii {
			mixed++
		} else if letters && len(word) > 1 {
			whole++
		}
	}
	return whole > mixed
}

// byFrequency is the Russian alphabet, from its rarest letter to its commonest.
var byFrequency = []rune("ёъфэщцюшжхйчбзгьыяупдмклврстниаео")

var letterRank = func() map[rune]int {
	ranks := map[rune]int{}
	for i, r := range byFrequency {
		ranks[r], ranks[unicode.ToUpper(r)] = i, i
	}
	return ranks
}()

func likelihood(text string) (sum int) {
	for _, r := range text {
		sum += letterRank[r]
	}
	return sum
}

// smallLetters is a bonus on the scale of [likelihood].
func smallLetters(text string) (sum int) {
	for _, r := range text {
		if 'а' <= r && r <= 'я' {
			sum += 4
		}
	}
	return sum
}

func shouts(text string) bool { return 2*smallLetters(text) < smallLetters(strings.ToLower(text)) }

// decodeField makes text of a header field's bytes, which some programs send unencoded.
func decodeField(field string) string {
	return strings.ReplaceAll(decode([]byte(field[:min(len(field), maxFieldBytes)]), ""), "\x00", "")
}

// builtInLabel finds the labels that package mime would believe without asking.
var builtInLabel = regexp.MustCompile(`(?i)=\?(iso-8859-1|us-ascii)\?`)

var words = &mime.WordDecoder{CharsetReader: func(label string, r io.Reader) (io.Reader, error) {
	data, err := io.ReadAll(r)
	label, _, _ = strings.Cut(label, "*") // a language may follow: RFC 2231, section 5
	return strings.NewReader(decode(data, label)), err
}}

// decodeWords reads the encoded words of RFC 2047, and gives one line.
func decodeWords(field string) string {
	text, _ := words.DecodeHeader(builtInLabel.ReplaceAllString(field, "=?windows-1252?")) // only its reader can fail
	return strings.Join(strings.FieldsFunc(decode([]byte(text), ""), func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r)
	}), " ")
}
