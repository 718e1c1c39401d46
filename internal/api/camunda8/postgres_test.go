//go:build full

package camunda8_test

import (
	"testing"
	"time"

	"github.com/potok/potok/internal/db/dbtest"
	"github.com/potok/potok/internal/server"
)

func TestDocumentsBatchesAndStatisticsOnPostgreSQL(t *testing.T) {
	t.Parallel()
	open := func(config server.Config) *client {
		config.Database = dbtest.URL(t)
		return launch(t, config)
	}
	documents(t, open(server.Config{NoAuth: true, TestClock: true, Retention: server.Span(24 * time.Hour)}))
	batchOperations(t, open(server.Config{NoAuth: true}))
	subscriptionStatistics(t, open(server.Config{}).as(basic("admin", password)))
}
