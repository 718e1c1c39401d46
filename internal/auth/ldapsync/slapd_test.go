//go:build full

package ldapsync_test

import (
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/auth/ldapsync"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/db/dbtest"
	"github.com/potok/potok/internal/secret"
	"github.com/potok/potok/internal/testenv"
)

const config = `include /etc/ldap/schema/core.schema
include /etc/ldap/schema/cosine.schema
include /etc/ldap/schema/inetorgperson.schema
modulepath /usr/lib/ldap
moduleload back_mdb
database mdb
suffix dc=test
rootdn cn=reader,dc=test
rootpw sesame
directory %s
`

const entries = `dn: dc=test
objectClass: dcObject
objectClass: organization
o: test
dc: test

dn: uid=worker,dc=test
objectClass: inetOrgPerson
uid: worker
cn: Worker
sn: W
mail: worker@example.com
manager: UID=Boss, DC=test
departmentNumber: Sales
preferredLanguage: ru-RU, en;q=0.8

dn: uid=boss,dc=test
objectClass: inetOrgPerson
uid: boss
cn: Boss
sn: B
`

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// slapd starts OpenLDAP on loopback, and returns its URL.
func slapd(t *testing.T) string {
	if _, err := os.Stat("/usr/sbin/slapd"); err != nil {
		testenv.Missing(t, "slapd")
	}
	dir := t.TempDir()
	file := filepath.Join(dir, "slapd.conf")
	must(0, os.WriteFile(file, fmt.Appendf(nil, config, dir), 0o600))
	add := exec.Command("/usr/sbin/slapadd", "-f", file)
	add.Stdin = strings.NewReader(entries)
	if out, err := add.CombinedOutput(); err != nil {
		t.Fatalf("slapadd: %v: %s", err, out)
	}
	free := must(net.Listen("tcp", "127.0.0.1:0"))
	must(0, free.Close())
	url := "ldap://" + free.Addr().String()
	server := exec.CommandContext(t.Context(), "/usr/sbin/slapd", "-d", "0", "-f", file, "-h", url)
	must(0, server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if conn, err := net.Dial("tcp", free.Addr().String()); err == nil {
			must(0, conn.Close())
			return url
		}
	}
	t.Fatal("slapd does not listen")
	return ""
}

func TestASyncWithOpenLDAP(t *testing.T) {
	url := slapd(t)
	dbtest.Each(t, func(t *testing.T, open func() *db.DB) {
		ctx, d, root := t.Context(), open(), access.System
		users := must(auth.Open(ctx, d, auth.Options{}))
		s := must(ldapsync.Open(ctx, d, users, must(secret.NewKeyring(secret.NewKey())), slog.New(slog.DiscardHandler)))
		must(0, users.CreateGroup(ctx, root, auth.Group{Name: "employees"}))
		c := ldapsync.LDAPSettings{
			URL: url, BindDN: "cn=reader,dc=test", Password: "wrong", BaseDN: "dc=test", Group: "employees",
		}
		if test := must(s.Test(ctx, root, c)); !strings.Contains(test.Error, "Invalid Credentials") {
			t.Errorf("a wrong password gives %+v", test)
		}
		sync := func() *ldapsync.LDAPOutcome {
			must(0, s.Configure(ctx, root, c))
			return must(s.SyncNow(ctx, root)).Last
		}
		c.Password = "sesame"
		if last := sync(); last.Created != 2 {
			t.Fatalf("got %+v", last)
		}
		want := auth.Profile{Manager: "boss", Department: "Sales", Language: "ru"}
		u, actor := must(users.User(ctx, root, "worker")), must(users.Actor(ctx, "worker"))
		if u.Profile != want || u.Email != "worker@example.com" || fmt.Sprint(actor.Groups) != "[employees]" {
			t.Errorf("got %+v in %v", u, actor.Groups)
		}
		if stored := must(db.Column[string](d.QueryRow(ctx,
			"SELECT settings || password FROM potok_ldap"))); strings.Contains(stored, "sesame") {
			t.Errorf("the password is stored as it is: %s", stored)
		}
		c.Password, c.Filter = "", "uid=nobody"
		if last := sync(); last.Error == "" || last.Disabled != 0 {
			t.Errorf("a search that finds nobody gives %+v", last)
		}
		c.Filter = "uid=boss"
		if last := sync(); last.Disabled != 1 {
			t.Errorf("a leaver gives %+v", last)
		}
		c.URL += "/"
		if err := s.Configure(ctx, root, c); err == nil {
			t.Error("the stored password follows a new address")
		}
	})
}
