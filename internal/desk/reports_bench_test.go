package desk_test

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/potok/potok/internal/desk/report"
)

// BenchmarkReport has a ticket a minute, so 43,000 a month. Each lives for a day, and one in fifty stays open.
func BenchmarkReport(b *testing.B) {
	onBoth(b, func(b *testing.B, r *rig) {
		n := must(strconv.Atoi(cmp.Or(os.Getenv("POTOK_BENCH_TICKETS"), "1000000")))
		first := time.Now().Add(-time.Duration(n) * time.Minute)
		must(r.db.Exec(r.ctx, fmt.Sprintf(`WITH RECURSIVE n (i, at) AS (SELECT CAST(1 AS BIGINT), CAST(%d AS BIGINT)
			UNION ALL SELECT i + 1, at + 60000 FROM n WHERE i < %d)
			INSERT INTO potok_ticket_figures (ticket, workspace, created, closed, outcome, type, team, agent, priority,
			responded, response_time, resolution_time, rating, events, process, steps)
			SELECT i, 'it', at, CASE WHEN i %% 50 = 0 THEN 9007199254740991 ELSE at + 86400000 END,
			CASE WHEN i %% 50 = 0 THEN 0 ELSE 1 END, 'type' || (i %% 7), 'team' || (i %% 11), 'agent' || (i %% 53),
			i %% 4,
			at + 3600000, i * 7919 %% 3600000, i * 104729 %% 28800000, i %% 6,
			'firstResponseMet=' || (at + 3600000) || ' resolutionMet=' || (at + 86400000) || ' nextResponseMissed=' || (at + 7200000),
			'incident',
			'{"triage":' || (i * 31 %% 999999) || ',"fix":' || (i * 37 %% 9999999) || ',"notify":40,"confirm":90000}'
			FROM n`,
			first.UnixMilli(), n)))
		if r.db.Postgres { // as autovacuum would
			must(r.db.Exec(r.ctx, "VACUUM ANALYZE potok_ticket_figures"))
		}
		month := func(from time.Time) report.Scope {
			return report.Scope{From: from.Format(time.DateOnly), To: from.AddDate(0, 0, 29).Format(time.DateOnly)}
		}
		last, oldest := month(time.Now().AddDate(0, 0, -31)), month(first.AddDate(0, 0, 1))
		for name, scope := range map[string]report.Scope{"last-month": last, "oldest-month": oldest} {
			measure(b, name, func() { r.equal(must(r.Report(r.ctx, agent, ws, scope)).Total.Opened, "43200") })
		}
		measure(b, "steps", func() { r.equal(len(must(r.StepReport(r.ctx, agent, ws, last))), "1") })
	})
}
