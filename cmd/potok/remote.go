package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/potok/potok/internal/api"
	"github.com/potok/potok/internal/client"
)

// remote is the flags of every command that calls a server.
type remote struct {
	Server   string `group:"Server" default:"http://127.0.0.1:8080" placeholder:"URL" help:"The server (default ${default})."`
	APIKey   string `group:"Server" name:"api-key" placeholder:"SECRET" help:"An API key or an access token."`
	User     string `group:"Server" default:"admin" placeholder:"NAME" help:"The user whose password is given (default ${default})."`
	Password string `group:"Server" placeholder:"TEXT" help:"A password, instead of an API key."`
	JSON     bool   `group:"Server" name:"json" help:"Print JSON instead of tables."`
}

// object is a JSON object whose numbers stay exact.
type object map[string]any

func (o object) text(name string) string { return cell(o[name]) }

func (o object) objects(name string) (list []object) {
	items, _ := o[name].([]any)
	for _, item := range items {
		member, _ := item.(map[string]any)
		list = append(list, member)
	}
	return list
}

// query returns the members as a query string.
func (o object) query() string {
	values := url.Values{}
	for name, v := range o {
		if list, ok := v.([]string); ok {
			values[name] = list
		} else {
			values.Set(name, fmt.Sprint(v))
		}
	}
	return "?" + values.Encode()
}

func hasStatus(err error, status int) bool {
	r, ok := errors.AsType[*client.Refusal](err)
	return ok && r.Status == status
}

// call sends a request such as "GET /jobs", with a body unless that is nil.
func (r *remote) call(ctx context.Context, route string, body object) (object, error) {
	var data []byte
	if body != nil {
		var err error
		if data, err = json.Marshal(body); err != nil {
			return nil, err
		}
	}
	return r.send(ctx, route, "application/json", data)
}

func (r *remote) send(ctx context.Context, route, contentType string, data []byte) (reply object, err error) {
	c, err := r.client()
	if err != nil {
		return nil, err
	}
	err = c.Send(ctx, route, contentType, data, &reply)
	return reply, withCure(err)
}

// open sends a file of any length, and returns the answer as it arrives.
func (r *remote) open(ctx context.Context, route string, file io.Reader) (io.ReadCloser, error) {
	c, err := r.client()
	if err != nil {
		return nil, err
	}
	response, err := c.Open(ctx, route, "application/octet-stream", file)
	if err != nil {
		return nil, withCure(err)
	}
	return response.Body, nil
}

func (r *remote) client() (*client.Client, error) {
	server := r.Server
	if !strings.Contains(server, "://") {
		server = "http://" + server
	}
	return client.New(server, client.Options{APIKey: r.APIKey, User: r.User, Password: r.Password})
}

// withCure adds to an error the flags that may cure it.
func withCure(err error) error {
	if _, unanswered := errors.AsType[*url.Error](err); unanswered {
		return fmt.Errorf("%w\nIs the server running? --server or POTOK_SERVER gives its address", err)
	}
	if hasStatus(err, http.StatusUnauthorized) {
		return fmt.Errorf("%w\nSet POTOK_API_KEY, or POTOK_USER and POTOK_PASSWORD", err)
	}
	return err
}

// fetch follows the pages of a list up to limit items, or to its end if limit is 0.
func (r *remote) fetch(
	ctx context.Context, path string, filter object, limit int,
) (items []object, more bool, err error) {
	params := object{"limit": api.MaxPageSize}
	maps.Copy(params, filter)
	for items = []object{}; ; {
		if limit > 0 {
			params["limit"] = min(limit-len(items), api.MaxPageSize)
		}
		page, err := r.call(ctx, "GET "+path+params.query(), nil)
		if err != nil {
			return nil, false, err
		}
		items, params["cursor"] = append(items, page.objects("items")...), page["next"]
		more = page["next"] != nil
		if !more || len(items) == limit {
			return items, more, nil
		}
	}
}

// listing is the flags of a command that prints a list.
type listing struct {
	remote
	Limit int `default:"50" placeholder:"N" help:"Print at most this many; 0 prints all (default ${default})."`
}

func (l *listing) list(ctx context.Context, con *console, path string, filter object, columns string) error {
	items, more, err := l.fetch(ctx, path, filter, max(l.Limit, 0))
	if err != nil {
		return err
	}
	if more {
		defer fmt.Fprintln(con.err, "There are more; raise --limit.")
	}
	if l.JSON {
		return printJSON(con, items)
	}
	if len(items) == 0 {
		_, err := fmt.Fprintln(con.err, "None found.")
		return err
	}
	return printTable(con.out, items, columns)
}

// show prints one record. Its lists, named in tables with their columns, follow its plain members.
func (r *remote) show(con *console, record object, tables ...[2]string) error {
	if r.JSON {
		return printJSON(con, record)
	}
	w := tabwriter.NewWriter(con.out, 0, 0, 2, ' ', 0)
	for _, name := range slices.Sorted(maps.Keys(record)) {
		if text := record.text(name); text != "" &&
			!slices.ContainsFunc(tables, func(t [2]string) bool { return t[0] == name }) {
			fmt.Fprintf(w, "%s\t%s\n", name, text)
		}
	}
	err := w.Flush()
	for _, table := range tables {
		if rows := record.objects(table[0]); len(rows) > 0 {
			fmt.Fprintf(con.out, "\n%s:\n", table[0])
			err = errors.Join(err, printTable(con.out, rows, table[1]))
		}
	}
	return err
}

// done reports a change: as JSON, or as a sentence.
func (r *remote) done(con *console, result object, format string, args ...any) error {
	if r.JSON {
		return printJSON(con, result)
	}
	_, err := fmt.Fprintf(con.out, format+"\n", args...)
	return err
}

// printTable leaves out the columns that are empty in every row.
func printTable(out io.Writer, rows []object, columns string) error {
	names := slices.DeleteFunc(strings.Fields(columns), func(name string) bool {
		return !slices.ContainsFunc(rows, func(row object) bool { return row.text(name) != "" })
	})
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, strings.ToUpper(strings.Join(names, "\t")))
	for _, row := range rows {
		cells := make([]string, len(names))
		for i, name := range names {
			cells[i] = fmt.Sprintf("%.120s", row.text(name))
			if name == "value" && row[name] != nil {
				data, _ := json.Marshal(row[name]) // a variable shows as it is: "5" is not 5, and false is not nothing
				cells[i] = fmt.Sprintf("%.120s", cell(string(data)))
			}
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	return w.Flush()
}

// cell writes a value on one line, without the control characters that a terminal would obey.
func cell(v any) string {
	switch v := v.(type) {
	case nil:
		return ""
	case bool:
		if v {
			return "yes"
		}
		return ""
	case string:
		if t, err := time.Parse(time.RFC3339, v); err == nil {
			return t.Local().Format(time.RFC3339)
		}
		if strings.ContainsFunc(v, unicode.IsControl) {
			return strconv.Quote(v)
		}
		return v
	}
	data, _ := json.Marshal(v) // it was decoded from JSON
	if text := string(data); text != "{}" && text != "[]" {
		return cell(text)
	}
	return ""
}
