package transfer_test

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/potok/potok/internal/db/sqlitedb"
	"github.com/potok/potok/internal/desk/transfer"
)

// oldTickets writes ten years of tickets, each with a description and a comment. One in fifty is open.
func oldTickets(to io.Writer, n int) error {
	random, out := rand.New(rand.NewPCG(1, 2)), bufio.NewWriter(to)
	words := rand.NewZipf(random, 1.2, 2, 20_000)
	text := func(length int) (text string) {
		for range length {
			text += "w" + strconv.FormatUint(words.Uint64()*7919, 36) + " "
		}
		return text
	}
	fmt.Fprintln(out,
		"number;title;description;type;state;priority;requester;assignee;created;closed;cost;comment;comment author")
	for i := range n {
		created := time.Date(2015, 1, 1, 0, 0, 0, 0, time.UTC).
			Add(3650 * 24 * time.Hour / time.Duration(n) * time.Duration(i))
		state, agent := "resolved", random.IntN(50)
		if i%50 == 0 {
			state = "open"
		}
		const layout = "02.01.2006 15:04"
		fmt.Fprintf(out, "%d;%s;%s;repair;%s;normal;user%d;agent%d;%s;%s;%d,50;%s;agent%d\n", i+1, text(5), text(30),
			state,
			random.IntN(5000), agent, created.Format(layout), created.Add(30*time.Hour).Format(layout), i%1000,
			text(15), agent)
	}
	return out.Flush()
}

// BenchmarkImport imports 100,000 tickets into SQLite, or POTOK_BENCH_TICKETS.
func BenchmarkImport(b *testing.B) {
	n := must(strconv.Atoi(cmp.Or(os.Getenv("POTOK_BENCH_TICKETS"), "100000")))
	for b.Loop() {
		b.StopTimer()
		file := must(os.Create(filepath.Join(b.TempDir(), "tickets.csv")))
		if err := oldTickets(file, n); err != nil {
			b.Fatal(err)
		}
		must(file.Seek(0, io.SeekStart))
		database := must(sqlitedb.Open(b.Context(), filepath.Join(b.TempDir(), "potok.db"), sqlitedb.Options{}))
		b.Cleanup(func() { _, _ = database.Close(), file.Close() })
		r := newRig(b, database)
		b.StartTimer()
		var totals transfer.ImportTotals
		err := must(r.ImportTickets(r.ctx, admin, ws, file, options{})).
			Run(r.ctx, func(p transfer.ImportProgress) error {
				totals = p.Totals
				return nil
			})
		if err != nil || totals.Created != n {
			b.Fatal(totals, err)
		}
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.Sys)/1e6, "Go-MB")
}
