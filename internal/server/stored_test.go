package server_test

import (
	"database/sql"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/db/dbtest"
	"github.com/potok/potok/internal/scenario/sketch"
	"github.com/potok/potok/internal/server"
)

// testdata/stores holds a small store of each released format, as SQL. Never
// change one. After a release that changes the format, add another:
//
//	go test ./internal/server -run FillStore -fill DIR; sqlite3 DIR/potok.db .dump
//	go test ./internal/server -run FillStore -fill URL; pg_dump --inserts --no-owner --no-acl URL
//
// From pg_dump's output, remove the settings, the comments and the prefix "public.".
var fill = flag.String("fill", "", "an empty data folder or PostgreSQL database for TestFillStore")

const (
	storedPassword = "a stored password"
	storedOrder    = `process order
  start s
  job pack times=70 collect=parcels:=parcel
  rule price
    <zeebe:calledDecision decisionId="discount" resultVariable="discount"/>
  call invoice calls=billing
  catch paid message=paid
  end done
  s -> pack -> price -> invoice -> paid -> done
process billing
  start s2
  catch later timer=PT1S
  job bill
  end billed
  s2 -> later -> bill -> billed`
	storedReview = `process review
  start s
  user sign camunda:candidateGroups=legal camunda:asyncAfter=true
  job file
  end done
  s -> sign -> file -> done`
	storedDecision = `<definitions xmlns="https://www.omg.org/spec/DMN/20191111/MODEL/" id="d" name="d" namespace="n">
<decision id="discount" name="discount"><literalExpression><text>amount * 0.1</text></literalExpression></decision></definitions>`
)

var storedNote = strings.Repeat("Заказ ", 300) // large enough for a page of its own

// TestFillStore makes what the stores hold, and checks that it can be run to its end.
func TestFillStore(t *testing.T) {
	t.Parallel()
	config := server.Config{NoTimers: true}
	if strings.Contains(*fill, "://") {
		config.Database = *fill
	} else if config.Data = *fill; *fill == "" {
		config.Data = t.TempDir()
	}
	n := startNode(t, config)
	n.want(201, "POST /api/v1/users", fields{"name": "clerk", "password": storedPassword})
	n.want(204, "PUT /api/v1/grants", fields{"tenant": "", "user": "clerk", "roles": []string{"operator"}})
	n.want(201, "POST /api/v1/deployments", files{
		"order.bpmn":  string(sketch.XML(storedOrder, "camunda8")),
		"review.bpmn": string(sketch.XML(storedReview, "camunda7")), "discount.dmn": storedDecision,
	})
	n.with("Idempotency-Key", "first").want(201, "POST /api/v1/instances",
		fields{"process": "order", "variables": fields{"amount": 12.5, "note": storedNote}})
	for range 68 { // two items stay open
		job := n.want(200, "POST /api/v1/jobs/activate", fields{"type": "pack"})
		n.want(204, "POST /api/v1/jobs/"+job.text("items.0.key")+"/complete",
			fields{"variables": fields{"parcel": "early"}})
	}
	n.want(204, "POST /api/v1/jobs/"+n.want(200, "POST /api/v1/jobs/activate", fields{"type": "pack"}).
		text("items.0.key")+"/fail", fields{"retries": 0, "message": "no box"})
	n.want(200, "POST /api/v1/jobs/activate", fields{"type": "pack", "leaseSeconds": 1})
	n.want(200, "POST /api/v1/messages",
		fields{"name": "paid", "correlationKey": "k", "ttlSeconds": 315360000, "variables": fields{"by": "card"}})
	n.want(201, "POST /api/v1/instances", fields{"process": "billing"})
	for range 2 {
		n.want(201, "POST /api/v1/instances", fields{"process": "review"})
	}
	n.want(204, "POST /api/v1/tasks/"+n.want(200, "GET /api/v1/tasks", nil).text("items.0.key")+"/complete", fields{})

	n.want(201, "POST /api/v1/workspaces", fields{"key": "help", "name": "Help", "processKey": "case"})
	n.want(201, "POST /api/v1/workspaces/help/deployments", files{
		"case.bpmn":   deskModel("zeebe", "case", "user answer|Answer|Waiting", "end over|Over|Solved"),
		"review.form": reviewForm,
	})
	for _, title := range []string{"Printers are down", "Не работает почта"} {
		ticket := n.want(201, "POST /api/v1/workspaces/help/tickets",
			fields{"title": title, "fields": fields{"floor": 3}}).text("id")
		n.want(201, "POST /api/v1/workspaces/help/tickets/"+ticket+"/comments", fields{"text": "Since Monday"})
	}
	eventually(t, "the tickets have tasks", func() bool {
		return n.want(200, "GET /api/v1/inbox?scope=all&workspace=help", nil).text("items.#") == "2"
	})
	if err := n.Close(); err != nil || *fill != "" {
		return
	}
	finishStore(t, server.Config{Storage: config.Storage})
}

func TestReleasedStoresOpenAndRunToTheirEnd(t *testing.T) {
	t.Parallel()
	dumps, _ := filepath.Glob("testdata/stores/*.sql")
	if len(dumps) < 2 {
		t.Fatal("the stores are missing")
	}
	for _, path := range dumps {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			storage := server.Storage{Data: t.TempDir()}
			if strings.Contains(path, "postgres") {
				storage = server.Storage{Database: dbtest.URL(t)}
			}
			restoreStore(t, path, storage)
			finishStore(t, server.Config{Storage: storage})
		})
	}
}

func restoreStore(t *testing.T, path string, storage server.Storage) {
	t.Helper()
	dump, err := os.ReadFile(path)
	noError(t, err)
	if storage.Database != "" {
		noError(t, openStore(t, storage).Write(t.Context(), func(tx db.Tx) error {
			_, err := tx.Exec(t.Context(), string(dump))
			return err
		}))
		return
	}
	file, err := sql.Open("sqlite", storage.File())
	noError(t, err)
	_, err = file.Exec(string(dump))
	noError(t, errors.Join(err, file.Close()))
}

func finishStore(t *testing.T, config server.Config) {
	n := startNode(t, config)
	clerk := n.as(basic("clerk", storedPassword))
	order := clerk.with("Idempotency-Key", "first").call("POST /api/v1/instances", fields{"process": "order"}).
		has(t, "repeated", "true").text("key")
	incident := clerk.want(200, "GET /api/v1/incidents", nil).has(t, "items.#", "1", "items.0.message", "no box").
		text("items.0.key")
	clerk.want(204, "POST /api/v1/incidents/"+incident+"/retry", fields{})
	// The stored message may have expired by now.
	clerk.want(200, "POST /api/v1/messages",
		fields{"name": "paid", "correlationKey": "k", "ttlSeconds": 600, "variables": fields{"by": "card"}})
	eventually(t, "the instances have ended", func() bool {
		for _, jobType := range []string{"pack", "bill", "file"} {
			if key := clerk.want(200, "POST /api/v1/jobs/activate", fields{"type": jobType}).
				text("items.0.key"); key != "" {
				clerk.want(204, "POST /api/v1/jobs/"+key+"/complete", fields{"variables": fields{"parcel": "late"}})
			}
		}
		if key := clerk.want(200, "GET /api/v1/tasks", nil).text("items.0.key"); key != "" {
			clerk.want(204, "POST /api/v1/tasks/"+key+"/complete", fields{})
		}
		return clerk.want(200, "GET /api/v1/instances?state=active", nil).text("items.#") == "0"
	})
	clerk.want(200, "GET /api/v1/instances?state=completed", nil).has(t, "items.#", "5")
	clerk.want(200, "GET /api/v1/instances/"+order+"/variables", nil).has(t, "variables.discount", "1.25",
		"variables.note", storedNote,
		"variables.by", "card", "variables.parcels.#", "70", "variables.parcels.67", "early", "variables.parcels.68",
		"late")
	clerk.want(200, "GET /api/v1/instances/"+order+"/visits", nil).has(t, "items.0.element", "s")

	for range 2 {
		task := n.want(200, "GET /api/v1/inbox?scope=all&workspace=help", nil).text("items.0.id")
		if a := n.call("POST /api/v1/inbox/"+task+"/complete",
			fields{"variables": fields{"verdict": "mended"}}); a.status >= 300 {
			t.Fatal(a.body)
		}
	}
	for _, word := range []string{"printer", "%D0%BF%D0%BE%D1%87%D1%82%D1%8B"} {
		var found answer
		eventually(t, "the ticket is solved", func() bool {
			found = n.want(200, "GET /api/v1/workspaces/help/tickets?search="+word, nil).has(t, "items.#", "1")
			return found.text("items.0.status") == "Solved"
		})
		ticket := "GET /api/v1/workspaces/help/tickets/" + found.text("items.0.id")
		n.want(200, ticket, nil).has(t, "fields.floor", "3")
		n.want(200, ticket+"/comments", nil).has(t, "items.0.text", "Since Monday")
	}
	n.want(200, "GET /api/v1/workspaces/help/report?from=2020-01-01&to=2999-01-01", nil).
		has(t, "total.opened", "2", "total.resolved", "2", "total.backlog", "0")
}
