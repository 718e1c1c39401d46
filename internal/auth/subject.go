package auth

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/fault"
)

const (
	// Erased stands for every person who has been erased, where a record needs a name.
	Erased = deletedMark
	// Masked stands for them within a text.
	Masked = "[erased]"
)

// DataSubject is a person whose data is to be exported or erased. They need not have an account.
type DataSubject struct {
	// Account is nil if they have none.
	Account *User
	// Names are those under which records are theirs. The first is their own.
	Names []string
	// Address is in lower case. It is empty if they have none, or share it with another user.
	Address string
	// Terms are what means them in a text, and nothing else.
	Terms []string

	pattern *regexp.Regexp
}

// DataSubject finds the person with a user name, an address or a full name, for an administrator of the server.
func (s *Service) DataSubject(ctx context.Context, actor access.Actor, typed string) (*DataSubject, error) {
	typed = strings.TrimSpace(typed)
	name, former := strings.CutSuffix(typed, deletedMark)
	if err := cmp.Or(needAdmin(actor, "export or erase people"), checkName("user name", name)); err != nil {
		return nil, err
	}
	users, err := s.named(ctx, s.db, name)
	if err == nil && len(users) == 0 && !former {
		users, err = s.onlyOneCalled(ctx, name)
	}
	if err != nil {
		return nil, err
	}
	p, displayName := &DataSubject{}, ""
	switch address, _ := bareAddress(name); {
	case former && len(users) > 0: // the name has a new holder, who is not meant
		p.Names = []string{typed}
		return p, nil
	case len(users) > 1:
		return nil, fault.New(fault.ErrInvalid, "several users have the address %.80q; give a user name", name)
	case len(users) == 1:
		p.Account, name, displayName = &users[0], users[0].Name, users[0].DisplayName
		p.Names, p.Address = []string{name}, strings.ToLower(users[0].Email)
	default:
		if displayName, p.Address, err = s.lastKnown(ctx, name); err != nil {
			return nil, err
		}
		p.Names, p.Address = []string{name, FormerName(name)}, cmp.Or(strings.ToLower(address), p.Address)
	}
	return p, s.findTerms(ctx, p, strings.Join(strings.Fields(displayName), " "))
}

// onlyOneCalled returns the user with a full name, unless several have it.
func (s *Service) onlyOneCalled(ctx context.Context, fullName string) ([]User, error) {
	words := strings.Fields(strings.ToLower(fullName))
	users, err := db.All(ctx, s.db.Search(), scanUser, selectUser+"WHERE "+s.db.Lower("display_name")+" = $1 LIMIT 2",
		strings.Join(words, " "))
	if len(words) < 2 || len(users) > 1 {
		return nil, err
	}
	return users, err
}

// lastKnown reads a deleted user's display name and address from the audit log.
func (s *Service) lastKnown(ctx context.Context, name string) (displayName, address string, err error) {
	entries, err := db.All(ctx, s.db.Search(), scanEntry, selectEntries+
		"WHERE action = 'delete-user' AND target = $1 ORDER BY id", name)
	for _, e := range entries {
		for _, c := range e.Changes {
			switch c.Field {
			case "displayName":
				displayName = c.From
			case "email":
				address = strings.ToLower(c.From)
			}
		}
	}
	return displayName, address, err
}

// findTerms leaves out what could as well be a common word, or another user.
func (s *Service) findTerms(ctx context.Context, p *DataSubject, displayName string) error {
	name := p.Names[0]
	var addressShared, nameShared bool
	others := "EXISTS (SELECT 1 FROM potok_users WHERE name <> $1 AND "
	err := s.db.Search().QueryRow(ctx, "SELECT "+others+"("+s.db.Lower("email")+" = $2 OR folded = $2)), "+
		others+"("+s.db.Lower("display_name")+" = $3 OR folded = $3))", name, p.Address, strings.ToLower(displayName)).
		Scan(&addressShared, &nameShared)
	if addressShared {
		p.Address = ""
	}
	if p.Address != "" && p.Address != name {
		p.Names, p.Terms = append(p.Names, p.Address), append(p.Terms, p.Address)
	}
	if strings.Contains(displayName, " ") && !nameShared {
		p.Terms = append(p.Terms, displayName)
		if !p.Is(displayName) { // tickets that were imported before they had an account have it for a name
			p.Names = append(p.Names, displayName)
		}
	}
	p.Terms = append(p.Terms, "@"+name)
	if len(name) > 4 && strings.ContainsFunc(name, unicode.IsLetter) &&
		strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) && r != '-' }) {
		p.Terms = append(p.Terms, name)
	}
	var alternatives []string
	for _, term := range p.Terms {
		alternatives = append(alternatives, strings.ReplaceAll(regexp.QuoteMeta(term), " ", `[\s\pZ]+`))
	}
	p.pattern = regexp.MustCompile("(?i)" + strings.Join(alternatives, "|"))
	p.pattern.Longest()
	return err
}

// Is reports whether a record with a user's name is theirs.
func (p *DataSubject) Is(name string) bool { return slices.Contains(p.Names, name) }

// Mask replaces the person's terms in a text, but not within a longer name or address.
func (p *DataSubject) Mask(text string) string {
	if p.pattern == nil {
		return text
	}
	var masked strings.Builder
	done := 0
	for _, m := range p.pattern.FindAllStringIndex(text, -1) {
		before, size := utf8.DecodeLastRuneInString(text[:m[0]])
		beforeThat, _ := utf8.DecodeLastRuneInString(text[:m[0]-size])
		after, size := utf8.DecodeRuneInString(text[m[1]:])
		afterThat, _ := utf8.DecodeRuneInString(text[m[1]+size:])
		if !continuesName(before, beforeThat) && !continuesName(after, afterThat) {
			masked.WriteString(text[done:m[0]] + Masked)
			done = m[1]
		}
	}
	return masked.String() + text[done:]
}

func continuesName(next, nextButOne rune) bool {
	inWord := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	return inWord(next) || strings.ContainsRune("._-+@", next) && inWord(nextButOne)
}

// In reports whether a text names the person.
func (p *DataSubject) In(text string) bool { return p.Mask(text) != text }

// unescaped undoes the escapes of JSON that would seem to be part of a name next to them.
var unescaped = strings.NewReplacer(`\n`, " ", `\r`, " ", `\t`, " ", `\u003c`, "<")

// InEncoded is [DataSubject.In] for a text that may be JSON, or have some in it.
func (p *DataSubject) InEncoded(text string) bool { return p.In(text) || p.In(unescaped.Replace(text)) }

// MayBeIn returns an SQL condition that holds for every text which names the person, and for some others.
// It adds its parameters to args. Use it with [db.Driver.Search].
func (p *DataSubject) MayBeIn(d db.Dialect, expr string, args *[]any) string {
	var tests []string
	for _, term := range append([]string{p.Names[0]}, p.Terms...) {
		if !strings.HasSuffix(term, p.Names[0]) || len(tests) == 0 {
			*args = append(*args, d.Pattern("%"+strings.ReplaceAll(db.Escape(strings.ToLower(term)), " ", "%")+"%"))
			tests = append(tests, d.Like(d.Lower(expr), "$"+strconv.Itoa(len(*args))))
		}
	}
	return "(" + strings.Join(tests, " OR ") + ")"
}
