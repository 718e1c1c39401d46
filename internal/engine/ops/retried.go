package ops

import (
	"context"
	_ "embed"
)

// A retried job runs later, in its worker. Whether it has failed again is
// therefore read from the incidents whenever somebody asks.

//go:embed retried.sql
var retriedSchema string

const (
	// retried pairs the retries of the operation $1 with their incidents.
	retried = `potok_operation_retries r JOIN potok_incidents old ON old.key = r.incident AND r.operation = $1`
	// nextIncident is the first later incident of the same token, if there is one.
	nextIncident = `(SELECT min(n.key) FROM potok_incidents n
		WHERE n.instance = old.instance AND n.token = old.token AND n.key > old.key AND n.source = old.source)`
	// failedAgain has the columns of potok_operation_failures.
	failedAgain = `SELECT old.key AS target, old.instance, again.message FROM ` + retried +
		` JOIN potok_incidents again ON again.key = ` + nextIncident
)

// countRetries moves the steps that failed again from Done to Failed, and counts those that have yet to run.
func (s *Service) countRetries(ctx context.Context, o *Operation) error {
	if o.Kind != Retry || o.Done == 0 {
		return nil
	}
	var again int64
	err := s.db.Search().QueryRow(ctx, `SELECT count(later), count(CASE WHEN later IS NULL AND (
			EXISTS (SELECT 1 FROM potok_jobs WHERE key = steps.source) OR
			EXISTS (SELECT 1 FROM potok_timers WHERE key = steps.source)) THEN 1 END)
		FROM (SELECT old.source, `+nextIncident+` AS later FROM `+retried+`) steps`, o.Key).Scan(&again, &o.Waiting)
	again = min(again, o.Done) // a batch may have been recorded since o was read
	o.Done, o.Failed = o.Done-again, o.Failed+again
	return err
}
