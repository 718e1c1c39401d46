package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/potok/potok/internal/engine/restore"
)

// survey reads what there is on both sides, and refuses an import that cannot begin. It returns the source's
// fingerprint.
func (r *run) survey(ctx context.Context) (content string, err error) {
	if err := cmp.Or(r.source.chooseZone(ctx, r.TimeZone), r.readWorkspace(ctx)); err != nil {
		return "", err
	}
	if content, err = r.source.fingerprint(ctx, r.source.snapshot); err != nil {
		return "", err
	}
	if err := r.readDefinitions(ctx); err != nil {
		return "", err
	}
	installation, err1 := r.property(ctx, "camunda.installation.id")
	next, err2 := r.property(ctx, "next.dbid")
	if err := cmp.Or(err1, err2); err != nil {
		return "", err
	}
	installation = strings.TrimSpace("Camunda 7 " + installation)
	r.numbers, _ = strconv.ParseInt(next, 10, 64) // without the property there are none
	r.imported = restore.Import{
		Source: installation + r.scope(), State: restore.Importing,
		Fingerprint: fmt.Sprintf("%s %s %q %t", content, r.source.zone, r.Application, r.NoEvents),
	}
	if r.store != nil {
		if err := r.resume(ctx, installation); err != nil {
			return "", err
		}
	}
	if r.DryRun {
		return content, nil
	}
	select {
	case <-time.After(r.Quiet):
	case <-ctx.Done():
	}
	return content, r.source.checkStill(ctx, content)
}

func (r *run) scope() string {
	switch {
	case r.Workspace != "":
		return ", workspace " + r.Workspace
	case r.Tenant != nil:
		return ", tenant " + strconv.Quote(*r.Tenant)
	}
	return ""
}

func (r *run) property(ctx context.Context, name string) (string, error) {
	rows, err := read[property](ctx, r.source, "WHERE NAME_ = ?", name)
	if len(rows) == 0 {
		return "", err
	}
	return rows[0].Value, nil
}

// resume takes up the import of the same source that the store has, if any.
func (r *run) resume(ctx context.Context, installation string) error {
	imports, others, err := restore.Survey(ctx, r.store, r.imported.Source)
	if err != nil {
		return err
	}
	for _, earlier := range imports {
		same := earlier.Source == r.imported.Source
		switch {
		case r.DryRun:
		case earlier.State == restore.Removing:
			return errors.New("an import is partly removed; repeat --remove")
		case !same && earlier.State != restore.Released:
			return fmt.Errorf("the import of %s is still held; release it, or --remove it", earlier.Source)
		case !same:
		case earlier.Fingerprint == r.imported.Fingerprint:
			r.imported = earlier
		case earlier.State == restore.Released:
			return errors.New(
				"this source has been imported and released, and has changed since, or the options have; " +
					"nothing more can be taken from it")
		default:
			return errors.New("the source has changed since this import began, or --time-zone, --application or " +
				"--no-events has; --remove the import, and begin again")
		}
	}
	if r.imported.State == restore.Released {
		r.report.Released, r.report.Earlier = true, true
		return nil
	}
	return cmp.Or(r.checkFree(others), r.checkNumbers(ctx, imports, installation))
}

var errNumbersTaken = errors.New("some of Camunda's ids are numbers, as Potok's keys are, and this store has begun " +
	"to use those; import into a new store")

// checkNumbers refuses ids that could be mistaken for what the store has. Only the desk has kept those of a
// workspace, and it is given the keys.
func (r *run) checkNumbers(ctx context.Context, imports []restore.Import, installation string) error {
	if r.numbers <= 1 {
		return nil
	}
	free, err := restore.NumbersAreFree(ctx, r.store, r.numbers)
	foreign := slices.ContainsFunc(imports, func(i restore.Import) bool {
		return !strings.HasPrefix(i.Source, installation)
	})
	if err == nil && (foreign || !free && r.Workspace == "") {
		return errNumbersTaken
	}
	return err
}
