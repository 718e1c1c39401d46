//go:build full

package server_test

import (
	"sync"
	"sync/atomic"
	"testing"

	"github.com/potok/potok/internal/db/dbtest"
	"github.com/potok/potok/internal/server"
)

func TestADatabaseRestartGives503(t *testing.T) {
	t.Parallel()
	database := dbtest.NewServer(t)
	r := newDeskRun(t, startNode(t, server.Config{Storage: server.Storage{Database: database.URL}}), builtinDesk)
	r.deploy("user review|Review", "end over")
	ticket := r.newTicket(nil)
	routes := map[string]any{
		"POST " + r.path + "/tickets":     fields{"title": "T"},
		"GET " + r.path + "/tickets":      nil,
		"POST " + ticket + "/comments":    fields{"text": "T"},
		"GET " + r.task(ticket, "Review"): nil,
		"POST /api/v1/login":              fields{"name": "admin", "password": adminPassword},
		"GET /api/v1/audit":               nil,
		"GET /engine-rest/task":           nil,
		"POST /v2/user-tasks/search":      fields{},
	}
	var done atomic.Bool
	var callers, refused sync.WaitGroup
	for route, body := range routes {
		refused.Add(1)
		sawOutage := sync.OnceFunc(refused.Done)
		callers.Go(func() {
			defer sawOutage()
			for !done.Load() {
				if a := r.call(route, body); a.status == 503 {
					sawOutage()
				} else if a.status/100 != 2 {
					t.Errorf("%s: %d %s", route, a.status, a.body)
					return
				}
			}
		})
	}
	defer callers.Wait()
	defer done.Store(true)
	r.reaches("GET "+r.path+"/tickets/3", nil, "number", "3")
	database.Stop(t)
	refused.Wait()
	database.Start(t)
	r.reaches("GET "+ticket, nil, "number", "1")
}
