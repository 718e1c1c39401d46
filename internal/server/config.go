package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/netip"
	"net/url"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/db/pgdb"
	"github.com/potok/potok/internal/db/sqlitedb"
)

const (
	defaultListen     = "127.0.0.1:8080"
	defaultGRPCListen = "127.0.0.1:26500"
	defaultData       = "potok-data"
)

// Config is the flags of potok serve. Every zero value means the default.
type Config struct {
	Storage        `group:"Storage"`
	Replica        string `group:"Storage" placeholder:"URL" help:"A standby of --database, to take the desk's reports off the primary."`
	Retention      Span   `group:"Storage" placeholder:"AGE" help:"Delete instances this long after they end, such as 30d or 12h. By default they are kept."`
	HistoryCleanup bool   `group:"Storage" help:"Delete ended instances after their model's historyTimeToLive. --retention implies it."`

	Encryption    `group:"Storage"`
	SecretKeyLost bool `group:"Storage" help:"On PostgreSQL, accept a new secret key although it does not open the stored secrets."`

	AllowCall []string      `group:"Calls and mail" placeholder:"HOST[:PORT]" help:"Hosts that HTTP steps, rules and webhooks of every tenant may call. By default Potok calls none."`
	SMTPURL   string        `group:"Calls and mail" name:"smtp-url" placeholder:"URL" help:"Mail server to send through, as smtp://user:password@host:587 or smtps://user:password@host."`
	MailFrom  string        `group:"Calls and mail" placeholder:"ADDRESS" help:"Sender of the server's mail, such as 'Service desk <desk@example.com>'."`
	MailDelay time.Duration `group:"Calls and mail" placeholder:"TIME" help:"How long a person's mail waits for further notices, so that a burst becomes one mail (default 10s)."`

	Listen       string         `group:"Network" placeholder:"ADDR" help:"HTTP address (default 127.0.0.1:8080). Port 0 takes a free port."`
	GRPCListen   string         `group:"Network" name:"grpc-listen" placeholder:"ADDR" help:"Address of the Zeebe gRPC gateway (default 127.0.0.1:26500), or off."`
	TLSCert      string         `group:"Network" name:"tls-cert" placeholder:"FILE" help:"PEM certificate chain, for HTTP and gRPC."`
	TLSKey       string         `group:"Network" name:"tls-key" placeholder:"FILE" help:"PEM private key."`
	PublicURL    string         `group:"Network" name:"public-url" placeholder:"URL" help:"Where browsers reach the server, if it is behind a proxy."`
	TrustedProxy []netip.Prefix `group:"Network" placeholder:"CIDR" help:"Addresses or networks of proxies whose X-Forwarded-For header gives the caller's address."`

	AdminPassword   string   `group:"Access" placeholder:"TEXT" help:"Password of the user admin, used only at the first start. By default it is random and printed once."`
	NoAuth          bool     `group:"Access" help:"Let every caller do everything. Loopback addresses only."`
	NoAuthOnNetwork bool     `group:"Access" help:"Allow --no-auth on other addresses too."`
	AllowHost       []string `group:"Access" placeholder:"NAME" help:"Host names, besides localhost, to answer to with --no-auth."`
	OIDC            OIDC     `group:"Access" embed:"" prefix:"oidc-"`

	TimeZone          string `group:"Engine" placeholder:"ZONE" help:"Time zone of cron schedules and of dates without an offset, such as Europe/Berlin (default UTC)."`
	NoTimers          bool   `group:"Engine" help:"Leave timers and asynchronous continuations to be fired through the API. For tests."`
	TestClock         bool   `group:"Engine" help:"Let Java applications and Camunda 8 clients set the engine's time. For tests."`
	NoScripts         bool   `group:"Engine" help:"Do not run JavaScript from models."`
	SharedBusinessIDs bool   `group:"Engine" name:"shared-business-ids" help:"Let Camunda 8 clients start an instance with the business id of one that is running, as Camunda does by default."`
	Demo              bool   `group:"Engine" help:"Set up a service desk with demo accounts and tickets."`

	MaxBody     int64 `group:"Limits" placeholder:"MIB" help:"Largest request body, in MiB (default 32)."`
	MaxRequests int   `group:"Limits" placeholder:"N" help:"Requests in progress at once (default 2048)."`
	MaxWaiting  int   `group:"Limits" placeholder:"N" help:"Long polls and streams open at once (default 10000)."`

	LogLevel     slog.Level    `group:"Running" placeholder:"LEVEL" help:"debug, info, warn or error (default info). At debug every request is logged."`
	LogFormat    string        `group:"Running" enum:"text,json" default:"text" help:"text or json."`
	DrainDelay   time.Duration `group:"Running" placeholder:"TIME" help:"After SIGTERM, keep serving this long while /readyz fails."`
	DrainTimeout time.Duration `group:"Running" placeholder:"TIME" help:"Then wait this long for requests in progress (default 20s)."`

	Version string `kong:"-"`
	// UnknownVariables look like settings and are none. The log names them.
	UnknownVariables []string `kong:"-"`
	// Out gets what the person who starts the server must read, and Log the log.
	Out io.Writer `kong:"-"`
	Log io.Writer `kong:"-"`
}

// OIDC is the flags for an [auth.OIDC].
type OIDC struct {
	Issuer       string   `placeholder:"URL" help:"OpenID Connect provider to trust."`
	ClientID     string   `name:"client-id" placeholder:"ID" help:"This server's client at the provider."`
	ClientSecret string   `placeholder:"TEXT" help:"That client's secret, unless it is public."`
	Audience     string   `placeholder:"TEXT" help:"Audience that bearer tokens must have (default the client id)."`
	Scopes       []string `placeholder:"SCOPE" help:"Scopes to ask for besides openid, profile and email."`
	UserClaim    string   `placeholder:"CLAIM" help:"Claim with the user's name (default preferred_username)."`
	GroupsClaim  string   `placeholder:"CLAIM" help:"Claim with the user's groups (default groups)."`
	AdminGroup   string   `placeholder:"GROUP" help:"Provider's group whose members administer the server."`

	ManagerClaim    string `placeholder:"CLAIM" help:"Claim with the name or address of the user's manager (default manager)."`
	DepartmentClaim string `placeholder:"CLAIM" help:"Claim with the user's department (default department)."`
}

// Storage says which database to open.
type Storage struct {
	Data     string `placeholder:"DIR" help:"Folder of the SQLite store (default ./potok-data)."`
	Database string `placeholder:"URL" help:"PostgreSQL to use instead, as postgres://user:password@host/name."`
	Schema   string `placeholder:"NAME" help:"PostgreSQL schema for Potok's tables."`
}

// File returns the path of the SQLite database.
func (s Storage) File() string { return filepath.Join(cmp.Or(s.Data, defaultData), "potok.db") }

func (s Storage) check() error {
	switch {
	case s.Data != "" && s.Database != "":
		return errors.New("give --data for SQLite or --database for PostgreSQL, not both")
	case s.Schema != "" && s.Database == "":
		return errors.New("--schema needs --database")
	}
	return nil
}

// Open opens the database. Only an engine locks a SQLite file.
func (s Storage) Open(ctx context.Context) (*db.DB, error) { return s.open(ctx, pgdb.Options{}) }

func (s Storage) open(ctx context.Context, opts pgdb.Options) (*db.DB, error) {
	if err := s.check(); err != nil {
		return nil, err
	}
	if s.Database != "" {
		opts.Schema = s.Schema
		return pgdb.Open(ctx, s.Database, opts)
	}
	return sqlitedb.Open(ctx, s.File(), sqlitedb.Options{})
}

// check refuses flags that do not fit together, and tidies the public URL.
func (c *Config) check() error {
	if c.PublicURL != "" {
		u, err := url.Parse(c.PublicURL)
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || strings.Trim(u.Path, "/") != "" {
			return fmt.Errorf("--public-url %q is not a scheme and a host, such as https://potok.example.com",
				c.PublicURL)
		}
		c.PublicURL = strings.ToLower(u.Scheme + "://" + u.Host)
		c.AllowHost = append(c.AllowHost, u.Hostname())
	}
	for i, host := range c.AllowHost {
		c.AllowHost[i] = strings.ToLower((&url.URL{Host: strings.TrimSpace(host)}).Hostname())
	}
	c.OIDC.Scopes = strings.Fields(strings.Join(c.OIDC.Scopes, " "))
	switch {
	case (c.TLSCert == "") != (c.TLSKey == ""):
		return errors.New("--tls-cert and --tls-key go together")
	case (c.OIDC.Issuer == "") != (c.OIDC.ClientID == ""):
		return errors.New("--oidc-issuer and --oidc-client-id go together")
	case c.Replica != "" && c.Database == "":
		return errors.New("--replica needs --database")
	case c.NoAuthOnNetwork && !c.NoAuth:
		return errors.New("--no-auth-on-network needs --no-auth")
	case c.MaxBody < 0 || c.MaxBody > 2047:
		return fmt.Errorf("--max-body is in MiB, from 1 to 2047; it is %d", c.MaxBody)
	case c.MaxRequests < 0 || c.MaxWaiting < 0:
		return errors.New("--max-requests and --max-waiting cannot be negative")
	}
	return c.Storage.check()
}

func (c *Config) logger() *slog.Logger {
	options := &slog.HandlerOptions{Level: c.LogLevel}
	if c.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(c.Log, options))
	}
	return slog.New(slog.NewTextHandler(c.Log, options))
}

// Span is a length of time that can be written in days.
type Span time.Duration

var days = regexp.MustCompile(`^(?i)P?(\d{1,5})d$`)

// UnmarshalText reads 30d, P30D, or what [time.ParseDuration] does.
func (s *Span) UnmarshalText(text []byte) error {
	if match := days.FindSubmatch(text); match != nil {
		n, err := strconv.Atoi(string(match[1]))
		*s = Span(time.Duration(n) * 24 * time.Hour)
		return err
	}
	d, err := time.ParseDuration(string(text))
	if err != nil || d < 0 {
		return fmt.Errorf("%q is not a length of time such as 30d, 12h or 90m", text)
	}
	*s = Span(d)
	return nil
}
