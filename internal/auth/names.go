package auth

import (
	"context"
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/potok/potok/internal/auth/authdb"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/fault"
)

// maxName bounds names, display names and addresses, in characters.
const maxName = 255

// checkName refuses what would be ambiguous in a path.
func checkName(what fault.Term, name string) error {
	if authdb.Fold(name) == "" || name == "." || name == ".." || name != strings.TrimSpace(name) {
		return fault.New(fault.ErrInvalid, "%s %.80q is empty, or begins or ends with a space", what, name)
	}
	return checkText(what, name)
}

// checkUserName also refuses what would be ambiguous in a Basic header or a list of candidates.
func checkUserName(name string) error {
	if strings.ContainsAny(name, ":,") {
		return fault.New(fault.ErrInvalid, "user name %.80q has a colon or a comma", name)
	}
	return checkName("user name", name)
}

func checkText(what fault.Term, text string) error {
	if utf8.RuneCountInString(text) > maxName || !utf8.ValidString(text) ||
		strings.ContainsFunc(text, unicode.IsControl) {
		return fault.New(fault.ErrInvalid, "%s %.40q has a control character or more than %d characters",
			what, text, maxName)
	}
	return nil
}

// register is a table of names. Its column "folded" has no unique index, since
// a store may hold both Olga and olga from before they were told apart.
type register struct{ kind, table, column string }

var (
	userNames   = register{"user", "potok_users", "name"}
	groupNames  = register{"group", "potok_groups", "name"}
	tenantNames = register{"tenant", "potok_tenants", "id"}
)

// alike lists the stored names that fold as this one does.
func (g register) alike(ctx context.Context, r db.Reader, name string) ([]string, error) {
	return db.All(ctx, r, db.Column[string],
		"SELECT "+g.column+" FROM "+g.table+" WHERE folded = $1 OR "+g.column+" = $2", authdb.Fold(name), name)
}

// spelling returns a name as it is stored. What could mean several, or none, stays as it was typed.
func (g register) spelling(ctx context.Context, r db.Reader, typed string) (string, error) {
	if typed == "" {
		return "", nil
	}
	names, err := g.alike(ctx, r, typed)
	if len(names) == 1 {
		return names[0], nil
	}
	return typed, err
}

// needFree refuses a name that is taken, and lets nobody else take one until the commit.
func (s *Service) needFree(ctx context.Context, tx db.Tx, g register, name string) error {
	// The default tenant's row always exists, so it serves as the lock.
	err := tx.QueryRow(ctx, "SELECT id FROM potok_tenants WHERE id = ''"+s.db.ForUpdate()).Scan(new(string))
	if err != nil {
		return err
	}
	taken, err := g.alike(ctx, tx, name)
	switch {
	case len(taken) == 0:
		return err
	case taken[0] == name:
		return fault.New(fault.ErrState, "%s %q already exists", fault.Term(g.kind), name)
	}
	return fault.New(fault.ErrState, "%s %q already exists, and %q would be mistaken for it",
		fault.Term(g.kind), taken[0], name)
}

// foldNames fills in the folded form of the names that were stored without one.
func (s *Service) foldNames(ctx context.Context) error {
	var b db.Batch
	for _, g := range []register{userNames, groupNames, tenantNames} {
		err := db.Each(ctx, s.db, func(row db.Row) error {
			name, err := db.Column[string](row)
			if folded := authdb.Fold(name); folded != "" {
				b.Exec("UPDATE "+g.table+" SET folded = $2 WHERE "+g.column+" = $1", name, folded)
			}
			return err
		}, "SELECT "+g.column+" FROM "+g.table+" WHERE folded = '' ORDER BY 1")
		if err != nil {
			return err
		}
	}
	if len(b.Statements) == 0 {
		return nil
	}
	return s.db.Write(ctx, func(tx db.Tx) error { return tx.Send(ctx, &b) })
}

// userName returns the stored spelling of the name that a caller has typed.
func (s *Service) userName(ctx context.Context, typed string) (string, error) {
	if checkUserName(typed) != nil {
		return "", errBadPassword
	}
	return s.names.get(typed, func() (string, error) { return userNames.spelling(ctx, s.db, typed) })
}

// lockUser reads the user whom a typed name means, and keeps them from being deleted until the commit.
func (s *Service) lockUser(ctx context.Context, tx db.Tx, typed string) (User, error) {
	name, err := userNames.spelling(ctx, tx, typed)
	if err != nil {
		return User{}, err
	}
	return readUser(ctx, tx, name, s.db.ForUpdate())
}

// markDeleted notes that the audit log's entries so far are those of a name's former holder.
func markDeleted(ctx context.Context, tx db.Tx, g register, name string) error {
	_, err := tx.Exec(ctx, `INSERT INTO potok_deleted_names VALUES ($1, $2, (SELECT max(id) FROM potok_audit))
		ON CONFLICT (kind, name) DO UPDATE SET last_entry = excluded.last_entry`, g.kind, name)
	return err
}

// vacated reports whether a user of this name has been deleted, and none has it now.
func vacated(ctx context.Context, r db.Reader, name string) (bool, error) {
	err := r.QueryRow(ctx, `SELECT name FROM potok_deleted_names WHERE kind = 'user' AND name = $1
		AND NOT EXISTS (SELECT 1 FROM potok_users WHERE name = $1)`, name).Scan(new(string))
	if errors.Is(err, db.ErrNoRows) {
		return false, nil
	}
	return err == nil, err
}
