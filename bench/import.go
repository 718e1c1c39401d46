package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
)

// importing measures "potok import camunda7" at three sizes, into each kind of store.
func (b *bench) importing(ctx context.Context) (*table, error) {
	t := &table{
		title:   "Import from Camunda 7",
		columns: []string{"Store", "Instances", "Import, s", "CPU, s", "Peak memory, MB", "Release, s"},
	}
	source, seeds := b.store(onPostgres, "camunda_to_import"), b.growthSize/10
	node, err := b.seedCamunda(ctx, source, seeds)
	copies := 1
	for _, size := range []int{10 * b.growthSize, 30 * b.growthSize, 100 * b.growthSize} {
		if err == nil {
			err = copyCamunda(ctx, source, node, copies, size/seeds-1)
		}
		copies = size / seeds
		for _, k := range []kind{onSQLite, onPostgres} {
			if err == nil {
				err = b.scratch(ctx, k, func(s *store) error {
					return b.measureImport(ctx, t, source, s, copies*seeds)
				})
			}
		}
	}
	return t, errors.Join(err, b.drop(ctx, source))
}

// seedCamunda leaves real instances in a new database. It returns the end that all their ids share.
func (b *bench) seedCamunda(ctx context.Context, s *store, instances int) (node string, err error) {
	if err := b.empty(ctx, s); err != nil {
		return "", err
	}
	var found []struct{ ID string }
	err = serve(ctx, b.camunda, s, func(camunda server) error {
		for n := range instances {
			if err := camunda.Leave(ctx, int64(n)); err != nil {
				return err
			}
		}
		reply, err := camunda.Get("/process-instance?maxResults=1")
		return errors.Join(err, json.Unmarshal(reply, &found))
	})
	if err != nil {
		return "", err
	}
	return found[0].ID[strings.LastIndexByte(found[0].ID, '-')+1:], nil
}

var (
	instanceTables = strings.Fields(`act_ru_execution act_ru_variable act_ru_task act_ru_identitylink act_ru_job
		act_hi_procinst act_hi_actinst act_hi_taskinst act_hi_varinst`)
	// ownID matches the columns that name a record of the same instance.
	ownID = regexp.MustCompile(`^(id_|var_scope_|parent_id_|(.*inst|.*instance|execution|task)_id_)$`)
)

// copyCamunda adds numbered copies of the real instances. A copy's number takes the place of the end of each id.
func copyCamunda(ctx context.Context, s *store, node string, first, last int) error {
	conn, err := pgx.Connect(ctx, s.url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	statements := []string{"SET session_replication_role = replica"} // the tables refer to each other
	for _, table := range instanceTables {
		rows, _ := conn.Query(ctx,
			"SELECT column_name FROM information_schema.columns WHERE table_name = $1 ORDER BY ordinal_position", table)
		columns, err := pgx.CollectRows(rows, pgx.RowTo[string])
		if err != nil {
			return err
		}
		for i, name := range columns {
			if ownID.MatchString(name) {
				columns[i] = fmt.Sprintf("replace(%s, '%s', lpad(to_hex(n), 12, '0'))", name, node)
			}
		}
		statements = append(statements, fmt.Sprintf(
			"INSERT INTO %[1]s SELECT %s FROM %[1]s, generate_series(%[3]d, %d) n WHERE id_ LIKE '%%%s'",
			table, strings.Join(columns, ", "), first, last, node))
	}
	return s.execute(ctx, append(statements, "VACUUM ANALYZE")...)
}

// measureImport imports, and then releases. The release compares both sides once more.
func (b *bench) measureImport(ctx context.Context, t *table, source, target *store, instances int) error {
	binary, err := b.potokBinary(ctx)
	if err != nil {
		return err
	}
	args := []string{"import", "camunda7", "--from", source.url, "--time-zone=UTC", "--data=" + target.dir,
		"--database=" + target.url}
	agreement := regexp.MustCompile(fmt.Sprintf(`running instances +%d +%[1]d\n`, instances))
	var took [2]time.Duration
	var usage [2]*syscall.Rusage
	for i, args := range [][]string{args, append(args, "--release")} {
		cmd, began := exec.CommandContext(ctx, binary, args...), time.Now()
		if out, err := cmd.CombinedOutput(); err != nil || !agreement.Match(out) {
			return errors.Join(err, fmt.Errorf("the import of %d instances printed: %.2000s", instances, out))
		}
		took[i], usage[i] = time.Since(began), cmd.ProcessState.SysUsage().(*syscall.Rusage)
	}
	cpu := time.Duration(usage[0].Utime.Nano() + usage[0].Stime.Nano())
	t.add(fmt.Sprint(target.kind), float64(instances), took[0].Seconds(), cpu.Seconds(),
		float64(max(usage[0].Maxrss, usage[1].Maxrss))*1024/1e6, took[1].Seconds())
	return nil
}
