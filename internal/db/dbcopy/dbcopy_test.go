package dbcopy_test

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/db/dbcopy"
	"github.com/potok/potok/internal/db/dbtest"
)

const schema = `CREATE TABLE potok_parents (id {serial}, name {text}, data {blob}, weight {float}, open BOOLEAN);
CREATE TABLE potok_children (parent BIGINT REFERENCES potok_parents,
twice BIGINT GENERATED ALWAYS AS (parent * 2) STORED);
INSERT INTO potok_parents (name) VALUES ('from the migration');
`

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// prepare returns a source with awkward values, and an empty target.
func prepare(t *testing.T, script string) (from, to *db.DB, plan dbcopy.Plan) {
	to, from = dbtest.Postgres(t)(), dbtest.SQLite(t)()
	plan.Text = func(text string) string { return text }
	from.OnMigrate = func(s db.Scripts) { plan.Scripts = append(plan.Scripts, s) }
	must(0, from.Migrate(t.Context(), "test", script))
	for _, row := range [][]any{
		{"", []byte{}, 0.1, false}, {nil, nil, nil, nil}, {"я\t\\N\n", []byte{0, 255}, math.MaxFloat64, true},
		{"deleted", nil, nil, nil},
	} {
		must(from.Exec(t.Context(), "INSERT INTO potok_parents (name, data, weight, open) VALUES ($1, $2, $3, $4)",
			row...))
	}
	must(from.Exec(t.Context(), "DELETE FROM potok_parents WHERE id IN (1, 5); INSERT INTO potok_children VALUES (4);"+
		"CREATE TABLE orders (of_the_host)"))
	return from, to, plan
}

func TestEveryValueArrives(t *testing.T) {
	ctx := t.Context()
	from, to, plan := prepare(t, schema)
	copied := must(dbcopy.Run(ctx, from, to, plan))
	if !slices.Equal(copied, []dbcopy.Table{{Name: "potok_children", Rows: 1}, {Name: "potok_parents", Rows: 3}}) {
		t.Errorf("copied %v", copied)
	}
	must(to.Exec(ctx, "INSERT INTO potok_parents (name) VALUES ('next')"))
	got := must(db.All(ctx, to, db.Column[string], `SELECT format('%s %L %L %s %s %s', id, name, encode(data, 'hex'),
		weight, open, twice) FROM potok_parents LEFT JOIN potok_children ON parent = id ORDER BY id`))
	want := []string{"2 '' '' 0.1 f ", "3 NULL NULL   ", "4 E'я\t\\\\N\n' '00ff' 1.7976931348623157e+308 t 8",
		"6 'next' NULL   "}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if _, err := to.Exec(ctx, "INSERT INTO potok_children VALUES (99)"); err == nil {
		t.Error("the foreign key is gone")
	}
	if _, err := dbcopy.Run(ctx, from, to, plan); !errors.Is(err, dbcopy.ErrNotEmpty) {
		t.Errorf("a second copy: got %v", err)
	}
}

func TestACopyThatIsNotWholeLeavesNothing(t *testing.T) {
	for complaint, script := range map[string]string{
		"potok_extra: this release has no such table": "--sqlite: CREATE TABLE potok_extra (n BIGINT);",
		"potok_parents: it has the columns":           "--sqlite: ALTER TABLE potok_parents ADD COLUMN more BIGINT;",
		"potok_parents: the 3 rows that PostgreSQL holds differ": "--postgres: CREATE FUNCTION spoil() " +
			"RETURNS trigger " +
			"LANGUAGE plpgsql AS $$ BEGIN NEW.data = nullif(NEW.data, ''); RETURN NEW; END $$; " +
			"CREATE TRIGGER spoil BEFORE INSERT ON potok_parents FOR EACH ROW EXECUTE FUNCTION spoil();",
	} {
		from, to, plan := prepare(t, schema+script)
		if _, err := dbcopy.Run(t.Context(), from, to, plan); err == nil || !strings.Contains(err.Error(), complaint) {
			t.Errorf("got %v, want %q", err, complaint)
		}
		if left := must(to.Tables(t.Context(), to)); len(left) > 0 {
			t.Errorf("it left %v", left)
		}
	}
}
