package desk

import (
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/kljensen/snowball/english"
	"github.com/kljensen/snowball/russian"
	"golang.org/x/text/unicode/norm"

	"github.com/potok/potok/internal/db"
)

const (
	maxWords      = 20_000 // different ones that are indexed for one ticket
	maxWordLength = 40
	maxQueryWords = 12
	// indexedComments is how many of a ticket's latest comments can be searched.
	indexedComments = 100
	// wordMarks is the number of marks that tell workspaces apart in the index.
	wordMarks = 36 * 36 * 36 * 36
)

// words returns the different words of a text, in lower case, with ё as е and
// Latin letters without their accents.
func words(text string, limit int) []string {
	var b strings.Builder
	latin := false
	for _, r := range norm.NFKD.String(strings.ToLower(text)) {
		switch {
		case !unicode.IsMark(r):
			latin = unicode.Is(unicode.Latin, r)
		case latin, r == '\u0301', r == '\u0308': // also Russian's stress mark, and the dots of ё
			continue
		}
		b.WriteRune(r)
	}
	var all []string
	seen := map[string]bool{}
	for word := range strings.FieldsFuncSeq(norm.NFC.String(b.String()), func(r rune) bool { return !unicode.In(r, unicode.L, unicode.N, unicode.M) }) {
		if len(word) > maxWordLength {
			word = fmt.Sprintf("%.*s", maxWordLength, word)
		}
		if len(all) == limit {
			break
		}
		if !seen[word] {
			seen[word], all = true, append(all, strings.ToLower(word))
		}
	}
	return all
}

// stem makes the forms of an English or a Russian word equal.
func stem(word string) string {
	only := func(script *unicode.RangeTable) bool {
		return !strings.ContainsFunc(word, func(r rune) bool { return !unicode.Is(script, r) })
	}
	switch {
	case only(unicode.Latin):
		return english.Stem(word, true)
	case only(unicode.Cyrillic):
		return dropFleetingVowel(russian.Stem(word, true))
	}
	return word
}

// dropFleetingVowel mends what the stemmer leaves: заявок and заявка, ошибок and ошибка.
func dropFleetingVowel(stem string) string {
	if len(stem) >= len("папок") {
		for _, ending := range []string{"ок", "ек"} {
			if root, ok := strings.CutSuffix(stem, ending); ok {
				return root + "к"
			}
		}
	}
	return stem
}

// term puts a workspace's mark before a word, so that a search reads only that workspace's part of the index.
func (ws *Workspace) term(word string) string {
	return strconv.FormatInt(wordMarks+ws.id, 36)[1:] + word
}

// requesterTerm lets the index find one person's tickets among many matches. No word gives it, as it has a § in it.
func (ws *Workspace) requesterTerm(name string) string {
	return ws.term("§" + strconv.FormatUint(uint64(crc32.ChecksumIEEE([]byte(name))), 36))
}

// text returns what can be searched of a ticket, but for its comments.
func (t *Ticket) text() string {
	parts := []string{strconv.FormatInt(t.Number, 10), t.Title}
	for _, name := range t.Fields.Names() {
		decoded, _ := t.Fields[name].Decode()
		parts = appendLeaves(parts, decoded)
	}
	return strings.Join(append(parts, t.Description), " ")
}

func appendLeaves(parts []string, x any) []string {
	switch x := x.(type) {
	case nil, bool:
	case []any:
		for _, item := range x {
			parts = appendLeaves(parts, item)
		}
	case map[string]any:
		from := len(parts)
		for _, item := range x {
			parts = appendLeaves(parts, item)
		}
		slices.Sort(parts[from:])
	default:
		parts = append(parts, fmt.Sprint(x))
	}
	return parts
}

func (e *edit) reindex(t *Ticket) error {
	comments, err := db.All(e.ctx, e.tx, db.Column[string],
		"SELECT substr(text, 1, 8000) FROM potok_ticket_events WHERE ticket = $1 AND kind = 'comment' AND NOT internal ORDER BY id DESC LIMIT $2", t.key, indexedComments)
	if err != nil {
		return err
	}
	if _, err := e.tx.Exec(e.ctx, "DELETE FROM potok_ticket_words WHERE rowid = $1", t.key); err != nil {
		return err
	}
	return e.index(t, comments)
}

func (e *edit) index(t *Ticket, comments []string) error {
	terms := words(t.text()+" "+strings.Join(comments, " "), maxWords)
	for i, word := range terms {
		terms[i] = e.ws.term(stem(word))
	}
	_, err := e.tx.Exec(e.ctx, "INSERT INTO potok_ticket_words (rowid, words) VALUES ($1, "+e.db.Pick("$2", "array_to_tsvector(string_to_array($2, ' '))")+")",
		t.key, strings.Join(append(terms, e.ws.requesterTerm(t.Requester)), " "))
	return err
}
