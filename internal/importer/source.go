package importer

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/pgconn"
)

// source is Camunda's database, seen in one read-only snapshot.
type source struct {
	*Database
	snapshot *sql.Tx
	// columns has the tables that exist.
	columns map[string][]string
	version string
	// zone is the one in which Camunda wrote its times, which carry none.
	zone *time.Location
}

func openSource(ctx context.Context, d *Database) (_ *source, err error) {
	s := &source{Database: d, zone: time.UTC}
	if err := s.findColumns(ctx); err != nil {
		return nil, err
	}
	if s.snapshot, err = s.begin(ctx); err != nil {
		return nil, err
	}
	if err := s.checkSchema(ctx); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *source) begin(ctx context.Context) (*sql.Tx, error) {
	return s.pool.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
}

func (s *source) close() {
	_ = s.snapshot.Rollback() // it has written nothing
}

func isMissingTable(err error) bool {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code == "42P01"
	}
	refusal, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && refusal.Number == 1146
}

// changing are the tables whose every row has a revision, and in which a running Camunda leaves traces.
var changing = []string{
	"ACT_RU_EXECUTION", "ACT_RU_JOB", "ACT_RU_TASK", "ACT_RU_VARIABLE", "ACT_RU_EXT_TASK", "ACT_RU_EVENT_SUBSCR",
	"ACT_RU_INCIDENT", "ACT_RU_IDENTITYLINK", "ACT_RU_JOBDEF", "ACT_RE_PROCDEF", "ACT_RE_DECISION_DEF",
	"ACT_HI_ATTACHMENT",
}

// growing are those in which it only adds or removes rows, as far as matters here.
var growing = []string{"ACT_RE_DEPLOYMENT", "ACT_HI_PROCINST", "ACT_HI_COMMENT"}

// fingerprint sums up the state of the engine, as a transaction sees it.
func (s *source) fingerprint(ctx context.Context, tx *sql.Tx) (string, error) {
	digest, hash := sha256.New(), "crc32"
	if s.postgres {
		hash = "hashtext"
	}
	for i, table := range append(changing[:len(changing):len(changing)], growing...) {
		if s.columns[table] == nil {
			continue
		}
		row := "ID_"
		if i < len(changing) {
			row = "concat(ID_, ' ', REV_)"
		}
		var count, sum string
		query := fmt.Sprintf("SELECT count(*), coalesce(sum(%s(%s)), 0) FROM %s", hash, row, table)
		if err := tx.QueryRowContext(ctx, query).Scan(&count, &sum); err != nil {
			return "", fmt.Errorf("read %s: %w", table, err)
		}
		fmt.Fprintln(digest, count, sum)
	}
	return fmt.Sprintf("%x", digest.Sum(nil)[:16]), nil
}

// errChanging refuses a source on which Camunda still runs.
//
//nolint:staticcheck // it begins with a name
var errChanging = errors.New(
	"Camunda's database is still changing; stop every Camunda node and application that uses it")

// checkStill gives errChanging unless the database is now as the snapshot has it.
func (s *source) checkStill(ctx context.Context, fingerprint string) error {
	tx, err := s.begin(ctx)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it has written nothing
	now, err := s.fingerprint(ctx, tx)
	if err == nil && now != fingerprint {
		return errChanging
	}
	return err
}
