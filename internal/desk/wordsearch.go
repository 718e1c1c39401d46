package desk

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/potok/potok/internal/db"
)

const (
	// fewMatches is the number of tickets below which a search also takes its last word as a beginning.
	fewMatches = 1000
	// sampled is the number of the newest tickets that tell how common a match is.
	sampled = 2 * fewMatches
	// maxCompletions is the number of words that may stand in for their common beginning.
	maxCompletions = 16
)

// narrowByWords keeps the tickets that have all words of the search.
func (d *Desk) narrowByWords(ctx context.Context, ws *Workspace, s *selection, f TicketFilter) (err error) {
	all := words(f.Search, maxQueryWords)
	if len(all) == 0 {
		if strings.TrimSpace(f.Search) != "" {
			s.where = append(s.where, "FALSE")
		}
		return nil
	}
	terms := make([]string, len(all))
	for i, word := range all {
		terms[i] = d.quoted(ws.term(stem(word)))
	}
	if last := all[len(all)-1]; utf8.RuneCountInString(last) >= 3 && !strings.HasPrefix(strings.TrimSpace(f.Search), "#") {
		if terms[len(all)-1], err = d.completed(ctx, ws.term(stem(last))); err != nil {
			return err
		}
	}
	if f.Requester != "" {
		terms = append(terms, d.quoted(ws.requesterTerm(f.Requester)))
	}
	query := strings.Join(terms, d.db.Pick(" AND ", " & "))
	matches := d.matches(s.args.add(query))
	s.key = "w.rowid"
	recent, err := d.recentMatches(ctx, query)
	if d.db.Postgres && recent < sampled/20 {
		// The planner takes words to be independent, and might walk all tickets for a few matches.
		// OFFSET 0 makes it find those first, and then look up their tickets, newest first.
		s.from = "(SELECT rowid FROM (SELECT rowid FROM potok_ticket_words w WHERE " + matches + " OFFSET 0) found ORDER BY rowid DESC) w " +
			"CROSS JOIN LATERAL (SELECT * FROM potok_tickets WHERE key = w.rowid OFFSET 0) t"
		return err
	}
	s.from = "potok_ticket_words w" + d.db.Pick(" CROSS", "") + " JOIN potok_tickets t ON t.key = w.rowid"
	s.where = append(s.where, matches)
	return err
}

// quoted needs no escaping, as terms hold only letters, digits and §.
func (d *Desk) quoted(term string) string { return fmt.Sprintf(d.db.Pick(`"%s"`, "'%s'"), term) }

func (d *Desk) matches(query string) string {
	return fmt.Sprintf(d.db.Pick("w.potok_ticket_words MATCH %s", "w.words @@ CAST(%s AS tsquery)"), query)
}

// recentMatches counts within the sample, on PostgreSQL. Its index of words
// reads all matches before it gives any, so common ones are quicker without it.
func (d *Desk) recentMatches(ctx context.Context, query string) (n int, err error) {
	if d.db.Postgres {
		err = d.db.Search().QueryRow(ctx, "SELECT count(*) FROM (SELECT words FROM potok_ticket_words ORDER BY rowid DESC LIMIT $2) w WHERE "+d.matches("$1"), query, sampled).Scan(&n)
	}
	return n, err
}

// completed returns the query for a term that may be the beginning of others, unless it is common as a whole.
func (d *Desk) completed(ctx context.Context, term string) (string, error) {
	whole := d.quoted(term)
	n, err := d.recentMatches(ctx, whole)
	if err == nil && n < fewMatches {
		err = d.db.Search().QueryRow(ctx, "SELECT count(*) FROM (SELECT 1 FROM potok_ticket_words w WHERE "+d.matches("$1")+" LIMIT $2) AS found", whole, fewMatches).Scan(&n)
	}
	switch {
	case err != nil || n >= fewMatches:
		return whole, err
	case d.db.Postgres:
		return whole + ":*", nil
	}
	// SQLite reads all matches of a beginning before it gives any, but not those of whole words.
	completions := []string{whole}
	for last := term; len(completions) <= maxCompletions; {
		err := d.db.Search().QueryRow(ctx, "SELECT term FROM potok_ticket_terms WHERE term >= $1 LIMIT 1", last+"\x01").Scan(&last)
		if errors.Is(err, db.ErrNoRows) || err == nil && !strings.HasPrefix(last, term) {
			return "(" + strings.Join(completions, " OR ") + ")", nil
		} else if err != nil {
			return "", err
		}
		completions = append(completions, d.quoted(last))
	}
	return whole + "*", nil
}
