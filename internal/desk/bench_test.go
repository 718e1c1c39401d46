package desk_test

import (
	"cmp"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/db/dbtest"
	"github.com/potok/potok/internal/db/sqlitedb"
	"github.com/potok/potok/internal/desk"
)

// onBoth has the default timing, and on SQLite waits for the disk.
func onBoth(b *testing.B, bench func(*testing.B, *rig)) {
	b.Run("sqlite", func(b *testing.B) {
		database := must(sqlitedb.Open(b.Context(), filepath.Join(b.TempDir(), "potok.db"), sqlitedb.Options{}))
		b.Cleanup(func() { _ = database.Close() })
		bench(b, newRig(b, database, desk.Options{}))
	})
	b.Run("postgres", func(b *testing.B) { bench(b, newRig(b, dbtest.Postgres(b)(), desk.Options{})) })
}

func measure(b *testing.B, name string, once func()) {
	b.Run(name, func(b *testing.B) {
		var times []float64
		for b.Loop() {
			began := time.Now()
			once()
			times = append(times, time.Since(began).Seconds()*1000)
		}
		slices.Sort(times)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(times[0], "min-ms")
		b.ReportMetric(times[len(times)/2], "median-ms")
		b.ReportMetric(times[len(times)*95/100], "p95-ms")
	})
}

var sample = parse[desk.NewTicket](
	`{'title': 'The printer on the third floor is on fire', 'fields': {'floor': 3, 'room': 'Kitchen'}}`)

func BenchmarkCreate(b *testing.B) {
	onBoth(b, func(b *testing.B, r *rig) {
		gone := httptest.NewServer(nil)
		gone.Close()
		must(r.CreateWorkspace(r.ctx, admin, desk.NewWorkspace{Key: "no-process"}))
		must(r.CreateWorkspace(r.ctx, admin, desk.NewWorkspace{
			Key: "engine-down", ProcessKey: "p", Engine: &desk.EngineConnection{Kind: desk.Camunda7, URL: gone.URL},
		}))
		r.drive(userTask(""))
		r.run()
		for _, workspace := range [][2]string{{"no-process", "no-process"}, {"engine-down", "engine-down"},
			{"engine-up", ws}} {
			measure(b, workspace[0], func() { must(r.CreateTicket(r.ctx, admin, workspace[1], sample)) })
		}
	})
}

// BenchmarkStart times from the call that opens a ticket to the commit of its instance.
func BenchmarkStart(b *testing.B) {
	onBoth(b, func(b *testing.B, r *rig) {
		r.drive(userTask(""))
		started := make(chan struct{}, 1)
		r.engine.Watch(func(*core.Result) { started <- struct{}{} })
		r.run()
		measure(b, "built-in", func() {
			must(r.CreateTicket(r.ctx, admin, ws, sample))
			<-started
		})
	})
}

// fill writes tickets straight to the tables: one a minute, 2% of them open. Each has
// one word out of 4, one out of 100 and one out of 5,000, besides its number and two that all have.
func (r *rig) fill(n int) {
	r.ok(r.db.Write(r.ctx, func(tx db.Tx) error {
		var b db.Batch
		numbers := fmt.Sprintf(
			"WITH RECURSIVE n (i) AS (SELECT CAST(1 AS BIGINT) UNION ALL SELECT i + 1 FROM n WHERE i < %d) ", n)
		created := fmt.Sprintf("(%d + i * 60000)", time.Now().Add(-time.Duration(n)*time.Minute).UnixMilli())
		open := fmt.Sprintf("(i > %d AND i %% 2 = 0)", n-n/25)
		b.Exec(numbers + `INSERT INTO potok_tickets (key, id, workspace, number, type, state, status, status_rank,
			priority, requester, assignee, due, created,
			updated, closed, alarmed, generation, rule_runs, process_key, instance, followed, sightings, mark,
			status_visit, incident, title, seen, fields, description)
			SELECT i, 'ticket-' || (100000000 + i), 'it', i, 'type' || (i % 7), CASE WHEN ` + open +
			` THEN 'open' WHEN i % 41 = 0 THEN 'cancelled' ELSE 'resolved' END,
			CASE WHEN ` +
			open +
			` THEN 'Stage ' || (i % 5) ELSE 'Resolved' END, 1, i * 7 % 11 % 4, 'user' || (i % 9973), 'agent' || (i % 53), ` + created + ` + 86400000, ` + created + `, ` +
			created + ` + 30000, CASE WHEN ` + open + ` THEN 9007199254740991 ELSE ` + created +
			` + 30000 END, TRUE, 0, 0, '', '', FALSE, 0, '', '', '', 'Ticket ' || i, '{}',
			'{"floor":3,"room":"Kitchen"}', 'The printer on the third floor prints every second page blank since the update on Monday, and then asks for paper.' FROM n`)
		mark := r.Mark(ws).Term("")
		words := fmt.Sprintf("'%s %s %[3]s' || i || ' %[3]scommon' || (i %% 4) || ' %[3]susual' || (i * 13 %% 101) "+
			"|| ' %[3]srare' || (i * 31 %% 4999)", mark+"printer", mark+"заявк", mark)
		words += " || CASE WHEN i % 9973 = 77 THEN ' " + r.Mark(ws).RequesterTerm("user77") + "' ELSE '' END"
		b.Exec(numbers + "INSERT INTO potok_ticket_words (rowid, words) SELECT i, " + r.db.Pick(words,
			"array_to_tsvector(string_to_array("+words+", ' '))") + " FROM n")
		return tx.Send(r.ctx, &b)
	}))
	if r.db.Postgres { // as autovacuum would
		_, _ = r.db.Exec(r.ctx, "VACUUM potok_tickets, potok_ticket_words") // it cannot run through a pooler
		must(r.db.Exec(r.ctx, "ANALYZE potok_tickets, potok_ticket_words"))
	}
}

// BenchmarkMillion reads pages of 50. POTOK_BENCH_TICKETS sets another number of tickets.
func BenchmarkMillion(b *testing.B) {
	onBoth(b, func(b *testing.B, r *rig) {
		n := must(strconv.Atoi(cmp.Or(os.Getenv("POTOK_BENCH_TICKETS"), "1000000")))
		r.fill(n)
		type filter = desk.TicketFilter
		for _, c := range []struct {
			name   string
			filter filter
			order  desk.TicketOrder
			after  int64
			user   string
			none   bool // it may find nothing
		}{
			{name: "newest"},
			{name: "deep-page", after: int64(n / 10)},
			{name: "open", filter: filter{State: "open"}},
			{name: "open-by-priority", filter: filter{State: "open"}, order: "-priority"},
			{name: "open-by-due", filter: filter{State: "open"}, order: "due"},
			{name: "closed-by-updated", filter: filter{State: "closed"}, order: "-updated"},
			{name: "resolved-by-updated", filter: filter{State: "resolved"}, order: "-updated"},
			{name: "type-by-due", filter: filter{Type: "type1"}, order: "due"},
			{name: "overdue", filter: filter{Overdue: true}},
			{name: "assignee-open", filter: filter{State: "open", Assignee: "agent7"}},
			{name: "board-column", filter: filter{Status: "Resolved", ActiveSince: time.Now().Add(-24 * time.Hour)}},
			{name: "old-week", filter: filter{CreatedAfter: time.Now().
				Add(-time.Duration(n) * time.Minute), CreatedBefore: time.Now().
				Add(-time.Duration(n-10000) * time.Minute)}},
			{name: "requester", user: "user77"},
			{name: "search-word-of-all", filter: filter{Search: "printers"}},
			{name: "search-russian", filter: filter{Search: "заявки usual7"}},
			{name: "search-rare", filter: filter{Search: "rare4711"}},
			{name: "search-three-words", none: true, filter: filter{Search: "common1 usual7 rare4711"}},
			{name: "search-nothing", none: true, filter: filter{Search: "printer xylophone"}},
			{name: "search-disjoint", none: true, filter: filter{Search: "common1 common2"}},
			{name: "search-beginning", filter: filter{Search: "prin"}},
			{name: "search-open", none: true, filter: filter{Search: "rare4711", State: "open"}},
			{name: "search-by-priority", filter: filter{Search: "usual7"}, order: "-priority"},
			{name: "search-word-of-all-by-priority", filter: filter{Search: "printer"}, order: "-priority"},
			{name: "search-as-requester", filter: filter{Search: "printer"}, user: "user77"},
		} {
			actor := agent
			if c.user != "" {
				actor = member(c.user, access.Requester)
			}
			measure(b, c.name, func() {
				page := auth.Page[desk.TicketPosition]{Limit: 51, After: desk.TicketPosition{0, c.after}}
				if found := must(r.Tickets(r.ctx, actor, ws, c.filter, cmp.Or(c.order, "-created"),
					page)); len(found) == 0 && !c.none {
					panic(c.name + " finds nothing")
				}
			})
		}
		measure(b, "board",
			func() { must(r.Board(r.ctx, agent, ws, filter{ActiveSince: time.Now().Add(-7 * 24 * time.Hour)})) })
		measure(b, "statistics", func() { must(r.Statistics(r.ctx, agent, ws, 14, "")) })
	})
}
