package desk

import (
	"context"
	"regexp"
	"strconv"
	"strings"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/graph"
)

// The rank of a closed ticket's status is its outcome. Cancelled ones have lastRank + 1.
const (
	resolvedRank = lastRank
	refusedRank  = lastRank + 2
)

// These are SQL conditions on a ticket.
var (
	isRefused  = "status_rank = " + strconv.Itoa(refusedRank)
	isResolved = "state = 'resolved' AND NOT " + isRefused
)

// wholeWords matches any of the patterns, in any case. Go's \b knows only ASCII.
func wholeWords(patterns ...string) *regexp.Regexp {
	return regexp.MustCompile(`(?i)(^|\PL)(` + strings.Join(patterns, "|") + `)($|\PL)`)
}

var (
	refusalWords = wholeWords(`reject(ed|ion)?`, `declined?`, `den(y|ied|ial)`, `refus(ed|al)`, `disapproved`,
		`turned down`, `not (approved|accepted|granted|eligible)`, `ineligible`,
		`отклон[её]н\pL*`, `отказан\pL*`, `отказ`, `отвергнут\pL*`, `не (одобрен|согласован|утвержд[её]н|принят)\pL*`,
		`abgelehnt`, `ablehnung`, `nicht genehmigt`, `(refus|rejet)ée?s?`, `(rechaz|deneg|rejeit|recus)ad[oa]s?`)
	reversalWords = wholeWords(`(not|never) (rejected|declined|denied|refused)`, `overturned`, `reversed`, `fixed`,
		`не отклон\pL*`, `устран[её]н\pL*`)
)

// namesRefusal guesses from a status, or the name of an end event, that a request was refused.
func namesRefusal(name string) bool {
	return refusalWords.MatchString(name) && !reversalWords.MatchString(name)
}

// setRefused gives a resolved ticket its outcome. Any other has none.
func (t *Ticket) setRefused(refused bool) {
	t.Refused = refused && t.State == StateResolved
	switch {
	case t.Refused:
		t.statusRank = refusedRank
	case t.State == StateResolved:
		t.statusRank = resolvedRank
	}
}

// refused reports whether a completed instance ended in a refusal. The property
// "outcome" of its end events decides. Without one, their names and the last status do.
func (s *snapshot) refused(status string) bool {
	marked, named := false, namesRefusal(status)
	for _, v := range s.Visits {
		n := s.models[s.Definition].nodes[v.Element]
		if v.Definition != s.Definition || n == nil || n.Kind != graph.EndEvent {
			continue
		}
		outcome := tidy(n.Properties["outcome"])
		if namesRefusal(outcome) {
			return true
		}
		marked = marked || outcome != ""
		// An end within a subprocess may be followed by another try.
		named = named || endsProcess(n) && namesRefusal(tidy(n.Name))
	}
	return named && !marked
}

// guessOldOutcome marks a refusal that was closed before tickets had outcomes.
func (e *edit) guessOldOutcome(t *Ticket) error {
	if t.State != StateResolved || !namesRefusal(t.Status) {
		return nil
	}
	_, err := e.tx.Exec(e.ctx, "UPDATE potok_tickets SET status_rank = $2 WHERE key = $1 AND indexed = 0",
		t.key, refusedRank)
	return err
}

// TicketStatus is a status that some ticket has.
type TicketStatus struct {
	Status string `json:"status"`
	Closed bool   `json:"closed" doc:"None of its tickets is open."`
}

const maxStatuses = 1000

// Statuses lists the statuses of all tickets, however old, in the order in which processes reach them.
func (d *Desk) Statuses(ctx context.Context, actor access.Actor, workspace string) ([]TicketStatus, error) {
	if _, err := d.enter(ctx, actor, workspace, access.Request); err != nil {
		return nil, err
	}
	if !staff(actor, workspace) {
		return nil, actor.Allow(workspace, access.WorkTasks)
	}
	// It skips through the index from one status to the next, and reads no closed ticket but the newest of each.
	const own = " FROM potok_tickets WHERE workspace = $1"
	return db.All(ctx, d.db.Search(), func(row db.Row) (s TicketStatus, err error) {
		err = row.Scan(&s.Status, &s.Closed)
		return s, err
	}, `WITH RECURSIVE s (name, n) AS (SELECT (SELECT min(status)`+own+`), 1
			UNION ALL SELECT (SELECT min(status)`+own+
		` AND status > name), n + 1 FROM s WHERE name IS NOT NULL AND n < $2)
		SELECT name, name NOT IN (SELECT status || ''`+own+` AND state = 'open') FROM s WHERE name IS NOT NULL
		ORDER BY 2, (SELECT status_rank`+own+` AND status = name ORDER BY key DESC LIMIT 1), 1`, workspace, maxStatuses)
}
