package potoktest_test

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/potok/potok"
	"github.com/potok/potok/potoktest"
)

// spy catches the failure of an assertion.
type spy struct {
	testing.TB
	said string
}

func (s *spy) Fatal(args ...any) {
	s.said = fmt.Sprint(args...)
	runtime.Goexit()
}

func (s *spy) Fatalf(format string, args ...any) { s.Fatal(fmt.Sprintf(format, args...)) }

func TestFalseAssertionsFail(t *testing.T) {
	s := &spy{TB: t}
	engine := potoktest.New(s)
	p := potok.NewProcess("ticket", "")
	p.UserTask("Triage")
	p.UserTask("Assign")
	p.UserTask("Answer")
	engine.MustDeployProcess(p)
	in := engine.MustStart("ticket", potok.Vars{"n": 1}).Complete("Triage", nil).Complete("Assign", nil)
	in.WaitsAt("Answer").HasPassed("Triage", "Assign").HasNotPassed("Answer").Is(potok.Active).
		HasVars(potok.Vars{"n": 1})

	for want, assert := range map[string]func(){
		"should wait at [\"Triage\"]\nit is active, and waits at [Answer]\nit has passed [start, Triage, Assign]": func() { in.WaitsAt("Triage") },

		`wait at []`:                      func() { in.WaitsAt() },
		`wait at ["Answer" "Answer"]`:     func() { in.WaitsAt("Answer", "Answer") },
		`have passed ["Assign" "Triage"]`: func() { in.HasPassed("Assign", "Triage") },
		`have passed ["Answer"]`:          func() { in.HasPassed("Answer") },
		`not have passed "Triage"`:        func() { in.HasNotPassed("Triage") },
		`have an element "Anwser"`:        func() { in.HasNotPassed("Anwser") },
		`be completed`:                    func() { in.Is(potok.Completed) },
		`have an incident`:                func() { in.HasIncident("Answer", "") },
		`have n=2, but has 1`:             func() { in.HasVars(potok.Vars{"n": 2}) },
		`have a variable "m"`:             func() { in.HasVars(potok.Vars{"m": nil}) },
		`a user task at "Triage"`:         func() { in.Complete("Triage", nil) },
		`take the message "Close"`:        func() { in.Send("Close", nil) },
		`cannot go back`:                  func() { engine.Advance(-time.Hour) },
	} {
		s.said = ""
		done := make(chan struct{})
		go func() {
			defer close(done)
			assert()
		}()
		if <-done; !strings.Contains(s.said, want) {
			t.Errorf("the failure was %q, want %q", s.said, want)
		}
	}
}

func TestHandlersRunBetweenTimers(t *testing.T) {
	engine := potoktest.New(t)
	engine.AdvanceTo(time.Date(2020, time.February, 27, 0, 0, 0, 0, time.UTC))
	var days []int
	p := potok.NewProcess("daily", "")
	p.Sleep("Night", 24*time.Hour)
	p.ServiceTask("Report", func(context.Context, potok.Job[potok.Vars]) (potok.Result, error) {
		days = append(days, engine.Now().Day())
		return potok.Result{}, nil
	}).To("Night")
	engine.MustDeployProcess(p)
	in := engine.MustStart("daily", nil)
	engine.Advance(72 * time.Hour)
	if in.WaitsAt("Night"); fmt.Sprint(days) != "[28 29 1]" {
		t.Errorf("it reported on %v", days)
	}
}
