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
		Fingerprint: content + " " + r.flags(),
	}
	if r.store != nil {
		if err := r.resume(ctx, installation); err != nil {
			return "", err
		}
	}
	if r.MustExist && r.imported.Key == 0 {
		return "", errors.New("this store has no such import to release; give the same --data or --database, " +
			"--tenant and --workspace as for the import")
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

// flags words the options that shape what is stored, so that every run of an import must have them.
func (r *run) flags() string {
	flags := "--time-zone " + r.source.zone.String()
	if r.Application != "" {
		flags += " --application " + strconv.Quote(r.Application)
	}
	if r.NoEvents {
		flags += " --no-events"
	}
	return flags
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
		_, flags, _ := strings.Cut(earlier.Fingerprint, " ")
		switch {
		case r.DryRun:
		case earlier.State == restore.Removing:
			return errors.New("an import is partly removed; repeat --remove")
		case !same && earlier.State != restore.Released:
			return fmt.Errorf("the import of %s is still held, and this command names another; to release it, give "+
				"the --from, --tenant and --workspace that it began with, or else --remove it", earlier.Source)
		case !same:
		case earlier.Fingerprint == r.imported.Fingerprint:
			r.imported = earlier
		case flags != r.flags():
			return fmt.Errorf("this import began with %s, and the command now has %s; give the same, or --remove "+
				"the import if it has not been released", flags, r.flags())
		case earlier.State == restore.Released:
			return errors.New("Camunda's database has changed since the release, so " + //nolint:staticcheck // a name
				"Camunda has run on, and may be repeating Potok's work; nothing more can be taken from it")
		default:
			return errors.New("the source has changed since this import began; --remove the import, and begin again")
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
