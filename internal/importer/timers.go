package importer

import (
	"cmp"
	"strings"
	"time"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/schedule"
)

// job translates one of Camunda's jobs, which in Potok is a timer.
func (p *process) job(row job, hasIncident bool) error {
	if (row.Suspension == suspended) != p.record.Suspended {
		return refuse("its job %s has been suspended or activated apart from the instance; undo that", row.ID)
	}
	var timer core.RestoredTimer
	t, element := p.leaves[row.Execution], ""
	switch row.Handler {
	case asyncHandler:
		if timer.Kind = core.AsyncBefore; t != nil && t.Standing == core.After {
			timer.Kind = core.AsyncAfter
		}
	case "timer-transition", "timer-intermediate-transition", "timer-start-event-subprocess":
		element, _, _ = strings.Cut(row.Configuration, "$")
		timer.Kind = core.EventTimer
		t, element = p.waiter(row.Execution, element)
	case "timer-task-listener":
		_, listener, _ := strings.Cut(row.Configuration, "$taskListener~")
		timer.Kind, timer.Listener = core.TaskTimeout, strings.TrimSuffix(listener, repeated)
	default:
		return refuse("its job %s is of the type %q, which Potok does not have; let Camunda run it", row.ID,
			row.Handler)
	}
	if t == nil {
		return errStray("job", row.ID)
	}
	trace, err := p.source.bytes(p.ctx, row.Trace)
	if err != nil {
		return err
	}
	if timer.Cycle, err = row.cycle(p.source.zone); err != nil {
		return err
	}
	timer.Place = placeAt(t, p.name(row.ID), row.Created)
	timer.Element, timer.Due = cmp.Or(element, t.Element), cmp.Or(row.Due, timer.Created)
	timer.Retries, timer.Priority = max(0, row.Retries), row.Priority
	timer.Error, timer.Details, timer.FailedElement = row.Error, string(trace), row.FailedActivity
	if row.Error != "" || row.Trace.id != "" {
		timer.Failures = 1
	}
	p.out.Timers, p.tokenOf[row.ID] = append(p.out.Timers, timer), t
	p.noteAt(timer.Place, timer.Created,
		core.Event{Kind: core.TimerSet, Scope: t.Key, Name: string(timer.Kind), Number: int64(timer.Due)})
	if timer.Retries == 0 && !hasIncident {
		p.block(timer.Place, core.TimerFailed, timer.Error)
	}
	return nil
}

// repeated ends the configuration of a failed timer whose next repetition is already a job of its own.
const repeated = "$followUpJobCreated"

// cycle returns the cycle that gives the firings after the job's own, or "" if there are none. Camunda keeps
// no count: it writes the start into the cycle, and fires at each later step of that series.
func (j job) cycle(zone *time.Location) (string, error) {
	if j.Repeat == "" || strings.HasSuffix(j.Configuration, repeated) {
		return "", nil
	}
	text := j.shifted(time.Duration(j.RepeatOffset)*time.Millisecond, zone)
	plan, err := schedule.Parse(schedule.Cycle, text, zone)
	if err != nil {
		return "", refuse("the job %s repeats by %q: %v", j.ID, j.Repeat, err)
	}
	// Camunda reads the clock for the start a moment after it did for the first due date. If a new second
	// began in between, the first step of the series lies just behind that date, and must not fire again.
	const moment = 100 * time.Millisecond
	if next, ok := plan.Next(0, j.Due.Time(), j.Due.Time()); ok && next.Sub(j.Due.Time()) < moment {
		text = j.shifted(time.Duration(j.RepeatOffset)*time.Millisecond-next.Sub(j.Due.Time()), zone)
	}
	return text, nil
}

// shifted returns the job's cycle as Potok counts it, with a start that is moved and names its zone.
func (j job) shifted(by time.Duration, zone *time.Location) string {
	parts := strings.Split(j.Repeat, "/")
	if len(parts) != 3 || !strings.HasPrefix(parts[0], "R") {
		return j.Repeat
	}
	for i, part := range parts[1:] {
		if at, err := schedule.ParseDate(part, zone); err == nil {
			parts[i+1] = at.Add(by).In(zone).Format("2006-01-02T15:04:05.000Z07:00")
			if zone != time.UTC {
				parts[i+1] += "[" + zone.String() + "]"
			}
		}
	}
	return schedule.CountingPeriods(strings.Join(parts, "/"))
}
