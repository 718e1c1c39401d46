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
	"github.com/jackc/pgx/v5/stdlib"
)

// Database is Camunda's. It can serve any number of imports.
type Database struct {
	pool     *sql.DB
	postgres bool
}

const urlExamples = "postgres://user:password@host/name or mysql://user:password@host/name"

// Connect opens the database at a URL. It takes the JDBC URL of Camunda's own settings too.
func Connect(ctx context.Context, address string) (*Database, error) {
	u, err := url.Parse(strings.TrimPrefix(strings.TrimSpace(address), "jdbc:"))
	if err != nil { // its text would repeat the password
		return nil, errors.New("--from is no URL; write " + urlExamples + ", with %40 for an @ in the password")
	}
	d := &Database{}
	switch u.Scheme {
	case "postgres", "postgresql":
		d.postgres = true
		d.pool, err = connectPostgres(u)
	case "mysql", "mariadb":
		d.pool, err = connectMySQL(u)
	default:
		err = errors.New("--from must name Camunda's PostgreSQL, MySQL or MariaDB, as " + urlExamples)
	}
	if err != nil {
		return nil, err
	}
	if err := d.pool.PingContext(ctx); err != nil {
		d.Close()
		return nil, fmt.Errorf("connect to Camunda's database: %w", err)
	}
	return d, nil
}

// Close ends the connections.
func (d *Database) Close() {
	_ = d.pool.Close() // they have written nothing
}

func connectPostgres(u *url.URL) (*sql.DB, error) {
	query := u.Query()
	if schema := query.Get("currentSchema"); schema != "" {
		query.Del("currentSchema")
		query.Set("search_path", schema)
	}
	u.RawQuery = query.Encode()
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
	config.DBName, config.TLSConfig = strings.TrimPrefix(u.Path, "/"), cmp.Or(query.Get("tls"), "preferred")
	config.ParseTime, config.InterpolateParams, config.Logger = true, true, &mysql.NopLogger{}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}
