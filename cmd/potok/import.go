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
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/potok/potok/internal/client"
	"github.com/potok/potok/internal/desk"
	"github.com/potok/potok/internal/desk/transfer"
)

type importCmd struct {
	Tickets  importTicketsCmd  `cmd:"" help:"Import tickets from a CSV file or an .xlsx workbook."`
	Users    importUsersCmd    `cmd:"" help:"Import users from a CSV file or an .xlsx workbook."`
	Camunda7 importCamunda7Cmd `cmd:"" name:"camunda7" help:"Import definitions and running instances from the database of a stopped Camunda 7."`
}

// importFile is what both imports take.
type importFile struct {
	remote
	File       string   `arg:"" help:"The file, or - for standard input."`
	DryRun     bool     `help:"Say what each row would do, and store nothing."`
	Map        []string `sep:"none" placeholder:"COLUMN=TARGET" help:"What a column gives, such as Betreff=title. An empty target leaves it out."`
	Encoding   string   `placeholder:"NAME" help:"The encoding of a file that is not UTF-8 or UTF-16, such as windows-1251."`
	Sheet      string   `placeholder:"NAME" help:"The sheet of a workbook."`
	HeaderLine int      `placeholder:"N" help:"The line of the header, if it is not found."`
}

type importTicketsCmd struct {
	importFile
	Workspace      string   `required:"" placeholder:"KEY" help:"The workspace that gets the tickets."`
	DateOrder      string   `enum:",dmy,mdy,ymd" default:"" placeholder:"ORDER" help:"How to read 01/02/2030: dmy, mdy or ymd."`
	Decimal        string   `enum:",point,comma" default:"" placeholder:"MARK" help:"How to read 1,234: the decimal mark is a point or a comma."`
	Zone           string   `placeholder:"NAME" help:"The time zone of times without an offset. By default, the workspace's."`
	Translate      []string `sep:"none" placeholder:"WORD=MEANING" help:"What a state, status, priority or type means, such as P1=urgent."`
	StartProcesses bool     `help:"Start the process of each open ticket, from its beginning."`
	RunRules       bool     `help:"Fire the rules for new and for overdue tickets on the open ones."`
	Notify         bool     `help:"Tell people of the open tickets, as of new ones."`
}

func (c *importTicketsCmd) Run(ctx context.Context, con *console) error {
	return c.run(ctx, con, "/workspaces/"+url.PathEscape(c.Workspace)+"/import", object{
		"dateOrder": c.DateOrder, "decimal": c.Decimal, "zone": c.Zone, "translate": c.Translate,
		"startProcesses": c.StartProcesses, "runRules": c.RunRules, "notify": c.Notify})
}

type importUsersCmd struct {
	importFile
	Workspace string `placeholder:"KEY" help:"The workspace in which the users get roles."`
	Role      string `placeholder:"ROLE" help:"Their role there, for rows that name none. By default, requester."`
}

func (c *importUsersCmd) Run(ctx context.Context, con *console) error {
	return c.run(ctx, con, "/import/users", object{"workspace": c.Workspace, "role": c.Role})
}

// importHints name the flag that a refusal asks for.
var importHints = [][2]string{
	{"encoding", "--encoding windows-1251, or another"}, {"date order", "--date-order dmy, or --date-order mdy"},
	{"decimal mark", "--decimal point, or --decimal comma"}, {"map one", "--map COLUMN=TARGET"},
	{"of them out", "--map COLUMN="}, {"held in a workspace", "--workspace KEY"},
}

func (c *importFile) run(ctx context.Context, con *console, path string, query object) error {
	file := con.in
	if c.File != "-" {
		opened, err := os.Open(c.File)
		if err != nil {
			return err
		}
		defer opened.Close()
		file = opened
	}
	maps.Copy(query,
		object{"dryRun": c.DryRun, "map": c.Map, "encoding": c.Encoding, "sheet": c.Sheet, "headerLine": c.HeaderLine})
	answer, err := c.open(ctx, "POST "+path+given(query).query(), file)
	if refusal, ok := errors.AsType[*client.Refusal](err); ok && refusal.Status == http.StatusBadRequest {
		for _, hint := range importHints {
			if strings.Contains(refusal.Detail, hint[0]) {
				return fmt.Errorf("%s: %w\nUse %s", c.File, err, hint[1])
			}
		}
		return fmt.Errorf("%s: %w", c.File, err)
	}
	if err != nil {
		return err
	}
	defer answer.Close()
	return c.follow(con, answer)
}

// follow prints the server's progress. It fails if any row does.
func (c *importFile) follow(con *console, answer io.Reader) error {
	const again = "What was imported is kept, and the same command goes on from there"
	lines, lastShown := json.NewDecoder(answer), time.Now()
	for {
		var p transfer.ImportProgress
		if err := lines.Decode(&p); err != nil {
			return fmt.Errorf("the import broke off: %w\n%s", err, again)
		}
		if err := c.print(con, p); err != nil {
			return err
		}
		switch {
		case p.Error != nil:
			return fmt.Errorf("the import broke off: %s\n%s", p.Error.Text, again)
		case p.Finished && p.Totals.Failed > 0:
			return exitCode(1)
		case p.Finished:
			return nil
		case time.Since(lastShown) > 5*time.Second:
			lastShown = time.Now()
			fmt.Fprintf(con.err, "%d of %d rows\n", p.Totals.Done, p.Totals.Rows)
		}
	}
}

func (c *importFile) print(con *console, p transfer.ImportProgress) error {
	if c.JSON {
		return json.NewEncoder(con.out).Encode(p)
	}
	if len(p.LeftOut) > 0 {
		fmt.Fprintf(con.err, "These columns are left out: %s. --map COLUMN=TARGET takes one in.\n",
			cell(strings.Join(p.LeftOut, ", ")))
	}
	for _, o := range p.Outcomes {
		if o.Problem != nil {
			fmt.Fprintf(con.err, "%s: line %d: %s\n", c.File, o.Line,
				cell(strings.ReplaceAll(o.Problem.Text, "\n", "; ")))
		} else if c.DryRun {
			fmt.Fprintf(con.out, "line %d: %s\n", o.Line, describeOutcome(o))
		}
	}
	if !p.Finished {
		return nil
	}
	printUnknown(con, p.Unknown)
	format := "Rows: %d. Created: %d. Updated: %d. Unchanged: %d. Failed: %d.\n"
	if c.DryRun {
		format = "Rows: %d. To create: %d. To update: %d. Unchanged: %d. Faulty: %d. Nothing was stored.\n"
	}
	_, err := fmt.Fprintf(con.out, format, p.Totals.Rows, p.Totals.Created, p.Totals.Updated, p.Totals.Unchanged,
		p.Totals.Failed)
	return err
}

func describeOutcome(o transfer.RowOutcome) string {
	words := []string{string(o.Action)}
	if o.Action == desk.ImportErased {
		words[0] = "skip, since it was erased:"
	}
	if o.Number > 0 {
		words = append(words, fmt.Sprint("#", o.Number))
	}
	if o.Name != "" {
		words = append(words, strconv.Quote(o.Name))
	}
	if o.State != "" {
		words = append(words, fmt.Sprintf("(%s, created %s)", o.State, o.Created))
	}
	return strings.Join(words, " ")
}

func printUnknown(con *console, unknown []transfer.UnknownValue) {
	byKind := map[string][]string{}
	for _, u := range unknown {
		byKind[u.Kind] = append(byKind[u.Kind], cell(u.Value))
	}
	if people := byKind["person"]; len(people) > 0 {
		fmt.Fprintf(con.err, "These people have no account, and are kept as written: %s.\n", strings.Join(people, ", "))
	}
	if statuses := byKind["status"]; len(statuses) > 0 {
		fmt.Fprintf(con.err, "These statuses count as open: %s.\n", strings.Join(statuses, ", "))
	}
	if len(byKind["status"])+len(byKind["state"])+len(byKind["priority"])+len(byKind["type"]) > 0 {
		fmt.Fprintln(con.err, "--translate WORD=MEANING says what a word means, as in Erledigt=resolved or P1=urgent.")
	}
}
