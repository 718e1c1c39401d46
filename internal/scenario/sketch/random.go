package sketch

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// Random returns the sketch of a process "p" that is built of nested blocks, and
// of the processes that it calls. It is sound in the dialect: it ends, whatever
// order its jobs, tasks and events come in. Its conditions read the booleans c0
// to c3. Each job catches any error, and each message and signal name is used once.
func Random(r *rand.Rand, dialect string, size int) string {
	g := &generator{r: r, dialect: dialect, budget: size}
	g.process("p")
	return strings.Join(g.processes, "")
}

type generator struct {
	r         *rand.Rand
	dialect   string
	budget    int
	ids       int
	processes []string
}

// scope gathers the lines of one process or subprocess.
type scope struct {
	*generator
	lines, flows []string
	// repeated is above 0 on a path that several tokens may take at once.
	repeated int
}

func (g *generator) process(id string) {
	i := len(g.processes)
	g.processes = append(g.processes, "")
	text := "process " + id + "\n" + g.body("start")
	g.processes[i] = text
}

// body returns the indented content of a scope whose start event is written so.
func (g *generator) body(start string, trigger ...string) string {
	s := &scope{generator: g}
	last := s.block(s.add(start, trigger...))
	s.link(last, s.add("end", s.oneOf("", "", "", "terminate", "compensate", "escalation=up")), "")
	if s.budget > 0 && s.r.IntN(4) == 0 {
		s.budget--
		s.nest(s.add("on"), g.body("start", s.event(), s.oneOf("", "keep")))
	}
	var out strings.Builder
	for line := range strings.Lines(strings.Join(append(s.lines, s.flows...), "\n") + "\n") {
		out.WriteString("  " + line)
	}
	return out.String()
}

func (s *scope) name(prefix string) string {
	s.ids++
	return fmt.Sprint(prefix, s.ids)
}

func (s *scope) add(kind string, words ...string) string {
	id := s.name(kind)
	s.lines = append(s.lines, kind+" "+id+" "+strings.Join(words, " "))
	return id
}

func (s *scope) nest(id, body string) string {
	s.lines = append(s.lines, strings.TrimSuffix(body, "\n"))
	return id
}

func (s *scope) link(from, to, how string) string {
	s.flows = append(s.flows, from+" -> "+to+how)
	return to
}

func (s *scope) oneOf(options ...string) string { return options[s.r.IntN(len(options))] }

func (s *scope) event() string {
	return s.oneOf("timer=PT1H", "timer=PT2H", s.name("message=m"), s.name("signal=s"))
}

func (s *scope) condition() string { return fmt.Sprintf(" if «c%d»", s.r.IntN(4)) }

// block adds a part with one way in and one way out, and returns its last node.
func (s *scope) block(from string) string {
	s.budget--
	if s.budget <= 0 {
		return s.link(from, s.add(s.oneOf("user", "task")), "")
	}
	switch s.r.IntN(8) {
	case 0, 1:
		return s.block(s.block(from))
	case 2, 3:
		kind := s.oneOf("and", "xor", "or")
		if kind == "or" && s.repeated > 0 {
			kind = "xor" // an inclusive join would make one token of two, and starve a later parallel join
		}
		split, join := s.link(from, s.add(kind), ""), s.add(kind)
		for i := range 2 + s.r.IntN(2) {
			how := s.condition()
			if kind == "and" {
				how = ""
			} else if i == 0 {
				how = " default"
			}
			s.link(s.block(s.link(split, s.add("task"), how)), join, "")
		}
		return join
	case 4:
		split, join := s.link(from, s.add("race"), ""), s.add("xor")
		for range 2 {
			s.link(s.block(s.link(split, s.add("catch", s.event()), "")), join, "")
		}
		return join
	}
	return s.activity(from)
}

func (s *scope) activity(from string) string {
	words := []string{s.oneOf("", "", "", "times=2", "times=3 sequential")}
	if s.dialect == "camunda7" {
		words = append(words, s.oneOf("", "", "camunda:asyncBefore=true", "camunda:asyncAfter=true"))
	}
	var id string
	kind := s.oneOf("user", "job", "job", "sub", "sub", "call")
	switch kind {
	case "sub":
		body := s.body("start")
		id = s.nest(s.add(kind, words...), body)
	case "call":
		callee := s.name("q")
		s.process(callee)
		id = s.add(kind, append(words, "calls="+callee)...)
		if s.dialect == "camunda7" {
			s.lines = append(s.lines, `  <camunda:in variables="all"/>`)
		}
	default:
		id = s.add(kind, append(words, s.oneOf("", s.name("undo=undo")))...)
	}
	merge := s.link(s.link(from, id, ""), s.add("xor"), "")
	if kind == "job" {
		s.link(s.add("boundary", "on="+id, "error"), merge, "")
	}
	switch s.r.IntN(4) {
	case 0:
		s.link(s.block(s.add("boundary", "on="+id, s.event())), merge, "")
	case 1:
		s.repeated++
		s.link(s.block(s.add("boundary", "on="+id, s.event(), "keep")), s.add("end"), "")
		s.repeated--
	case 2:
		if kind == "sub" || kind == "call" {
			s.link(s.add("boundary", "on="+id, "escalation=up"), merge, "")
		}
	}
	return merge
}
