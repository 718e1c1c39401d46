package importer

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

// Database is Camunda's. It can serve any number of imports.
type Database struct {
	pool     *sql.DB
	postgres bool
}

// Connect opens the database at a URL. It takes the JDBC URL of Camunda's own settings too.
func Connect(ctx context.Context, address string) (*Database, error) {
	u, err := parseAddress(address)
	if err != nil {
		return nil, err
	}
	d := &Database{}
	switch u.Scheme {
	case "postgres", "postgresql":
		d.postgres = true
		d.pool, err = connectPostgres(u)
	case "mysql", "mariadb":
		d.pool, err = connectMySQL(u)
	default:
		err = errAddress
	}
	if err != nil {
		return nil, err
	}
	if err := d.pool.PingContext(ctx); err != nil {
		d.Close()
		if refusal, ok := errors.AsType[*pgconn.PgError](err); ok { // the rest tells of attempts with and without TLS
			err = refusal
		}
		return nil, fmt.Errorf("connect to Camunda's database: %w", err)
	}
	return d, nil
}

// Close ends the connections.
func (d *Database) Close() {
	_ = d.pool.Close() // they have written nothing
}

// JavaConnections counts the other sessions that the JDBC driver has open in the database. A Camunda that is running
// always has some, also while it changes nothing. MySQL shows no sessions to an account that can only read.
func (d *Database) JavaConnections(ctx context.Context) (n int, err error) {
	if d.postgres {
		err = d.pool.QueryRowContext(ctx, `SELECT count(*) FROM pg_stat_activity
			WHERE datname = current_database() AND application_name = 'PostgreSQL JDBC Driver'`).Scan(&n)
	}
	return n, err
}

func connectPostgres(u *url.URL) (*sql.DB, error) {
	u.RawQuery = postgresOptions(u.Query()).Encode()
	config, err := pgx.ParseConfig(u.String())
	if err != nil {
		return nil, err
	}
	config.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe // each list of ids gets a plan of its own
	return stdlib.OpenDB(*config), nil
}

func connectMySQL(u *url.URL) (*sql.DB, error) {
	config, query := mysql.NewConfig(), u.Query()
	password, _ := u.User.Password()
	config.User, config.Passwd = cmp.Or(u.User.Username(), query.Get("user")), cmp.Or(password, query.Get("password"))
	config.Net, config.Addr = "tcp", net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "3306"))
	config.DBName, config.TLSConfig = strings.TrimPrefix(u.Path, "/"), mysqlTLS(query)
	config.ParseTime, config.InterpolateParams, config.Logger = true, true, &mysql.NopLogger{}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}
