package parse

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// Outlook and its like put the earlier mail below a line or a block of fields, with no ">".
	originalLine = regexp.MustCompile(`(?i)^\s*-{2,}\s*(original message|исходное сообщение|оригинальное сообщение|` +
		`ursprüngliche nachricht|message d'origine|mensaje original)\s*-{2,}`)
	fromField = regexp.MustCompile(`(?i)^\s*\*?(from|от|от кого|von|de)\s?:`)
	dateField = regexp.MustCompile(`(?i)^\s*\*?(sent|date|отправлено|дата|gesendet|datum|envoyé|enviado)\s?:`)
	nextField = regexp.MustCompile(`(?i)^\s*\*?(subject|тема|betreff|objet|asunto)\s?:`)
	ruleLine  = regexp.MustCompile(`^\s*[_-]{8,}\s*$`)
	forwarded = regexp.MustCompile(`(?i)forwarded message|пересылаемое сообщение|пересланное сообщение`)
	// pointsDown finds a writer's word that their answers stand within such a mail.
	pointsDown = regexp.MustCompile(`(?i)\b(below|inline|in-line|in red)\b|ниже|по тексту|в тексте`)
	// attribution is the line before a quote, such as "On 2 May, Ann <ann@example.com> wrote:".
	attribution = regexp.MustCompile(
		`(?i)(wrote|writes|schrieb|écrit|escribió|пишет|писала?|писал\(а\)|@|\d:\d\d).*:\s*$`)
	beginsDate = regexp.MustCompile(`(?i)^(on|am|le|el|пн|вт|ср|чт|пт|сб|вс|\d{1,2})[ ,.].*\d`)
)

func blank(line string) bool  { return strings.TrimSpace(line) == "" }
func quoted(line string) bool { return strings.HasPrefix(strings.TrimLeft(line, " "), ">") }

// Fold splits a reply into what is new and the quote at its end. Answers between quoted lines
// stay with their questions, and if nothing new would remain, all does.
func Fold(text string) (fresh, quote string) {
	lines := strings.Split(text, "\n")
	from, to := unmarkedQuote(lines), len(lines)
	if from < 0 {
		from, to = markedQuote(lines)
	}
	if !slices.ContainsFunc(lines[:from], func(line string) bool { return !blank(line) }) {
		return text, ""
	}
	fresh = strings.TrimSpace(strings.Join(lines[:from], "\n")) + "\n\n" + strings.Join(lines[to:], "\n")
	return strings.TrimSpace(fresh), strings.TrimSpace(strings.Join(lines[from:to], "\n"))
}

// unmarkedQuote returns the first line of an earlier mail that follows whole, or -1.
func unmarkedQuote(lines []string) int {
	for i, line := range lines {
		block := lines[i:min(i+8, len(lines))]
		isBlock := fromField.MatchString(line) && slices.ContainsFunc(block, dateField.MatchString) &&
			slices.ContainsFunc(block, nextField.MatchString)
		switch {
		case quoted(line):
		case forwarded.MatchString(line), pointsDown.MatchString(line):
			return -1
		case isBlock || originalLine.MatchString(line):
			for i > 0 && (blank(lines[i-1]) || ruleLine.MatchString(lines[i-1])) {
				i--
			}
			// If that mail is marked with ">" after all, answers may stand between its lines.
			if start := slices.IndexFunc(lines[i:], quoted); start >= 0 && start < 12 && !isBlock {
				if from, _ := markedQuote(lines); from > i+start {
					return -1
				}
			}
			return i
		}
	}
	return -1
}

// markedQuote returns the lines of a last block that begins with ">", with its attribution.
// Only a signature may follow it. Without such a block, both are the end.
func markedQuote(lines []string) (from, to int) {
	to = len(lines)
	for i := len(lines) - 1; i >= 0 && !quoted(lines[i]); i-- {
		if strings.TrimSpace(lines[i]) == "--" {
			to = i
		}
	}
	for from = to; from > 0 && (blank(lines[from-1]) || quoted(lines[from-1])); {
		from--
	}
	if !slices.ContainsFunc(lines[from:to], quoted) {
		return len(lines), len(lines)
	}
	if from > 0 && attribution.MatchString(lines[from-1]) {
		from--
		if from > 0 && !beginsDate.MatchString(lines[from]) && beginsDate.MatchString(lines[from-1]) &&
			(from == 1 || blank(lines[from-2])) {
			from-- // it was wrapped
		}
	}
	return from, to
}
