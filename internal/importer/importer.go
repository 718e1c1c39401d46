// Package importer moves definitions and instances from the database of a stopped Camunda 7 into a store.
//
// It reads one snapshot, and never writes there. Each call tree is translated into one [core.Restore], and is
// exact or refused. What has been imported is held until it is released, and a run can be repeated after any failure.
package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/db/sqlitedb"
	"github.com/potok/potok/internal/engine/restore"
)

// Options say what to import, and how.
type Options struct {
	From *Database
	// TimeZone is that of Camunda's JVM. By default it is UTC, if the database agrees.
	TimeZone string
	// Tenant, if not nil, is the only one to import.
	Tenant *string
	// Workspace names a desk workspace. Only the instances of its tickets are imported, into its tenant.
	Workspace string
	// History brings finished instances too.
	History bool
	// Application runs the models' Java code, and hears of every event unless NoEvents. With Workers, that code is
	// jobs.
	Application       string
	NoEvents, Workers bool

	// DryRun writes nothing, and takes a source that is changing.
	DryRun bool
	// Release lets the import run, if both sides agree and nothing was refused, or LeaveBehind accepts that.
	Release, LeaveBehind bool
	// MustExist refuses to begin an import: the store must have one of this source already.
	MustExist bool
	// Quiet is how long the source must stay unchanged before the import begins.
	Quiet time.Duration

	// Out gets a line for each thing that cannot move, and for each difference. Progress gets one every few seconds.
	Out, Progress io.Writer
}

// run is one command.
type run struct {
	Options
	source   *source
	store    *db.DB
	target   *restore.Target
	imported restore.Import
	report   Report
	began    core.Time
	shown    time.Time // when progress last was
	// numbers is above every id of Camunda's that is a number.
	numbers int64
	// ticketInstances are those of the Workspace.
	ticketInstances []string

	deployments []deployment
	// defined has the definitions of each deployment, and latest the highest version of each.
	defined        map[string][]versioned
	latest         map[series]versioned
	processes      map[string]processDefinition
	definitionKeys map[string]int64
}

// Import brings into a store what it lacks of the source, and compares the two. For a dry run the store may be nil.
func Import(ctx context.Context, store *db.DB, opts Options) (report *Report, err error) {
	r := &run{Options: opts, store: store, began: core.At(time.Now()), shown: time.Now()}
	r.report.Camunda, r.report.Potok = map[Kind]int{}, map[Kind]int{}
	if r.source, err = openSource(ctx, opts.From); err != nil {
		return nil, err
	}
	defer r.source.close()
	content, err := r.survey(ctx)
	if err != nil {
		return nil, err
	}
	if r.DryRun { // the models must be deployed somewhere
		if r.store, err = sqlitedb.Temp(ctx); err != nil {
			return nil, err
		}
		defer r.store.Close()
	}
	if r.target, err = restore.Open(ctx, r.store); err != nil {
		return nil, err
	}
	defer r.target.Close()
	if err := r.copy(ctx); errors.Is(err, restore.ErrRival) { // where it met the other says nothing
		return nil, restore.ErrRival
	} else if errors.Is(err, errWhoRunsJava) { // so that it can begin again with the answer
		return nil, errors.Join(err, r.target.Remove(ctx, r.imported))
	} else if err != nil || r.DryRun {
		return &r.report, err
	}
	return &r.report, r.finish(ctx, content)
}

// copy imports whatever is missing.
func (r *run) copy(ctx context.Context) error {
	if r.imported.Key == 0 {
		if err := r.begin(ctx); err != nil {
			return err
		}
	}
	parts := []func(context.Context) error{r.importDeployments, r.importStarts, r.importPeople, r.reportStrays}
	switch running := r.imported.State != restore.Released; {
	case r.Workspace != "" && running:
		parts = append(parts, r.importTickets)
	case running:
		parts = append(parts, func(ctx context.Context) error { return r.importRoots(ctx, runningRoots) })
	}
	// Once they have come, retention or an erasure may delete them, and a later run must not bring them back.
	if r.History && r.Workspace == "" && (!r.imported.History || r.imported.State != restore.Released) {
		parts = append(parts, func(ctx context.Context) error { return r.importRoots(ctx, finishedRoots) })
	}
	return each(parts, func(part func(context.Context) error) error { return part(ctx) })
}

// begin records the import. If Camunda's ids are numbers, Potok's keys must stay clear of them.
func (r *run) begin(ctx context.Context) error {
	if r.numbers > 1 {
		reserved, err := r.target.ReserveNumbers(ctx, r.numbers)
		if err != nil {
			return err
		}
		if !reserved && r.Workspace == "" {
			return errNumbersTaken
		}
	}
	return r.target.Record(ctx, &r.imported)
}

// finish marks the import as complete, and releases it if that was asked for.
func (r *run) finish(ctx context.Context, content string) error {
	if err := r.source.checkStill(ctx, content); errors.Is(err, errChanging) && !r.report.Earlier {
		return fmt.Errorf("%w; then --remove the import, and begin again", err)
	} else if err != nil {
		return err
	}
	if err := r.target.Complete(ctx, r.imported, r.History); err != nil {
		return err
	}
	if !r.Release || r.report.Released || r.report.Differences > 0 || r.report.Refused > 0 && !r.LeaveBehind {
		return nil
	}
	var active []int64
	for id, d := range r.processes {
		if key := r.definitionKeys[id]; key != 0 && d.Suspension != suspended {
			active = append(active, key)
		}
	}
	err := r.target.Release(ctx, r.imported, active, "imported from Camunda "+r.source.version,
		func(tx db.Tx) error { return r.moveWorkspace(ctx, tx) })
	r.report.Released = err == nil
	return err
}

// Remove deletes the import that is held, if there is one. Users and groups stay.
func Remove(ctx context.Context, store *db.DB) (removed bool, err error) {
	imports, _, err := restore.Survey(ctx, store, "")
	i := slices.IndexFunc(imports, func(i restore.Import) bool { return i.State != restore.Released })
	if i < 0 && len(imports) > 0 {
		return false,
			errors.New("the import has been released, so its instances have moved on and it cannot be removed")
	} else if i < 0 {
		return false, err
	}
	target, err := restore.Open(ctx, store)
	if err != nil {
		return false, err
	}
	defer target.Close()
	return true, target.Remove(ctx, imports[i])
}

// wants reports whether one of Camunda's tenants is imported.
func (r *run) wants(tenant string) bool { return r.Tenant == nil || *r.Tenant == tenant }

// tenantOf returns Potok's tenant for one of Camunda's.
func (r *run) tenantOf(tenant string) string { return cmp.Or(r.Workspace, tenant) }

// leave reports something that cannot move.
func (r *run) leave(what, id, reason string) {
	r.report.Refused++
	r.say("Refused: %s %s: %s", what, id, reason)
}

// say prints one line, in which the source's texts cannot steer a terminal.
func (r *run) say(format string, args ...any) {
	fmt.Fprintln(r.Out, strings.Join(strings.FieldsFunc(fmt.Sprintf(format, args...), unicode.IsControl), " "))
}

func (r *run) progress(what string, done, total int) {
	if time.Since(r.shown) > 3*time.Second {
		r.shown = time.Now()
		fmt.Fprintf(r.Progress, "%d of %d %s\n", done, total, what)
	}
}
