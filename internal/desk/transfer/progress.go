package transfer

import (
	"context"
	"fmt"

	"github.com/potok/potok/internal/desk"
	"github.com/potok/potok/internal/desk/transfer/sheet"
	"github.com/potok/potok/internal/fault"
)

// RowOutcome is what has become of a row, or in a dry run what would.
type RowOutcome struct {
	Line    int               `json:"line"`
	Action  desk.ImportAction `json:"action" enum:"create,update,unchanged,erased,failed"`
	Number  int64             `json:"number,omitempty" doc:"The ticket's. A dry run does not know a new one."`
	Name    string            `json:"name,omitempty" doc:"The start of the ticket's title, or the user's name."`
	State   desk.State        `json:"state,omitempty" enum:"open,resolved,cancelled"`
	Created string            `json:"created,omitempty" doc:"As it was read."`
	Problem *fault.Message    `json:"problem,omitempty"`
}

// UnknownValue is a value that the import could not match.
type UnknownValue struct {
	Kind  string `json:"kind" enum:"state,status,priority,type,person" doc:"A status counts as open, and a person is kept as written. The others fail their rows."`
	Value string `json:"value"`
	Rows  int    `json:"rows"`
}

// ImportTotals count the rows of a file.
type ImportTotals struct {
	Rows      int `json:"rows" doc:"In all."`
	Done      int `json:"done"`
	Created   int `json:"created"`
	Updated   int `json:"updated"`
	Unchanged int `json:"unchanged" doc:"With those whose tickets were erased."`
	Failed    int `json:"failed"`
}

// ImportProgress is a line of the answer to an import.
type ImportProgress struct {
	Totals   ImportTotals   `json:"totals" doc:"So far."`
	Outcomes []RowOutcome   `json:"outcomes,omitempty" doc:"Of the rows since the last line."`
	LeftOut  []string       `json:"leftOut,omitempty" doc:"The columns that have values and no target. Only the first line has them."`
	Finished bool           `json:"finished,omitempty" doc:"Set on the last line, unless the import broke off."`
	Unknown  []UnknownValue `json:"unknown,omitempty" doc:"On the last line: the first 50 of each kind."`
	Error    *fault.Message `json:"error,omitempty" doc:"Why the import broke off. The same request resumes it."`
}

// Job is an import whose file has been checked. Call Run once.
type Job struct {
	discard func()
	work    func(context.Context) error

	send     func(ImportProgress) error
	totals   ImportTotals
	outcomes []RowOutcome
	used     []bool // the columns that have a value
	leftOut  []string
	unknown  []UnknownValue
}

// Run sends its progress after each batch of rows, and stops if that fails. What it has sent is stored.
func (j *Job) Run(ctx context.Context, send func(ImportProgress) error) error {
	defer j.discard()
	j.send = send
	if err := send(ImportProgress{Totals: j.totals, LeftOut: j.leftOut}); err != nil {
		return err
	}
	if err := j.work(ctx); err != nil {
		return err
	}
	return send(ImportProgress{Totals: j.totals, Outcomes: j.outcomes, Finished: true, Unknown: j.unknown})
}

// survey reads a whole file, so that a fault of the file as a whole is found before anything is stored.
func (j *Job) survey(ctx context.Context, s *source, limit int, visit func(sheet.Row)) error {
	j.used = make([]bool, len(s.Header))
	for row, err := range s.Rows() {
		if j.totals.Rows++; j.totals.Rows > limit {
			return invalid("the file has more than %d rows; split it", limit)
		}
		if err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		for _, i := range s.columns[""] {
			j.used[i] = j.used[i] || sheet.Trim(row.Cell(i).Text) != ""
		}
		visit(row)
	}
	for i, name := range s.Header {
		if name == "" {
			name = fmt.Sprint("#", i+1)
		}
		if j.used[i] {
			j.leftOut = append(j.leftOut, name)
		}
	}
	return nil
}

func (j *Job) record(o RowOutcome, problem error) {
	if problem != nil {
		o.Action, o.Problem = desk.ImportFailed, new(fault.Describe(problem))
	}
	switch j.totals.Done++; o.Action {
	case desk.ImportCreate:
		j.totals.Created++
	case desk.ImportUpdate:
		j.totals.Updated++
	case desk.ImportUnchanged, desk.ImportErased:
		j.totals.Unchanged++
	case desk.ImportFailed:
		j.totals.Failed++
	}
	j.outcomes = append(j.outcomes, o)
}

func (j *Job) flush() error {
	outcomes := j.outcomes
	j.outcomes = nil
	return j.send(ImportProgress{Totals: j.totals, Outcomes: outcomes})
}

const maxUnknown = 50

func (j *Job) noteUnknown(kind, text string) {
	text = abridged(text)
	ofKind := 0
	for i, u := range j.unknown {
		if u.Kind != kind {
			continue
		}
		if ofKind++; u.Value == text {
			j.unknown[i].Rows++
			return
		}
	}
	if ofKind < maxUnknown {
		j.unknown = append(j.unknown, UnknownValue{kind, text, 1})
	}
}

func abridged(text string) string { return fmt.Sprintf("%.80s", text) }
