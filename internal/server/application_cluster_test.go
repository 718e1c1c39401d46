//go:build full

package server_test

import (
	"testing"

	"github.com/potok/potok/internal/db/dbtest"
	"github.com/potok/potok/internal/server"
)

func TestAClientReachesAnApplicationThroughAnotherNode(t *testing.T) {
	t.Parallel()
	var config server.Config
	config.Database = dbtest.URL(t)
	testLending(t, startNode(t, config).caller, startNode(t, config).caller)
}
