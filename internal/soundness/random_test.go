package soundness

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// generator draws small sketches from well-formed blocks, and now and then
// gets one wrong. Every path waits at a task between two gateways, so that the
// core can be made to move its tokens in any order.
//
// Errors with the code "work" come from tasks, and all others from end events.
// Tasks numbered from 900 are on the path of a non-interrupting event.
type generator struct {
	*rand.Rand
	ids   int
	fuel  int
	lines []string
	tasks []string // of the current scope
	ends  []string // what an end event of the current scope may throw
	depth int
}

func randomSketch(seed uint64) string {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 8))}
	g.fuel = 2 + g.IntN(4)
	return g.pick("", "c7 ") + g.scope("")
}

func (g *generator) pick(options ...string) string { return options[g.IntN(len(options))] }

func (g *generator) id(kind string) string {
	g.ids++
	return fmt.Sprint(kind, g.ids)
}

func (g *generator) add(parts ...string) { g.lines = append(g.lines, strings.Join(parts, " > ")) }

func (g *generator) task() string {
	t := g.id("t")
	g.tasks = append(g.tasks, t)
	return t
}

func (g *generator) end() string {
	return g.id("end") + g.pick(append([]string{"", ":terminate"}, g.ends...)...)
}

func (g *generator) scope(trigger string, throws ...string) string {
	outer := *g
	g.lines, g.tasks, g.depth = nil, nil, g.depth+1
	g.ends = append(g.ends[:len(g.ends):len(g.ends)], throws...)
	var caught string
	if g.fuel > 0 && g.IntN(6) == 0 {
		g.fuel--
		start := g.pick(":message", ":message:keep", ":timer:keep", ":error=work", ":error="+g.id("E"),
			":escalation="+g.id("S")+":keep")
		ends := g.ends
		g.ends = nil
		g.lines = append(g.lines, g.id("on")+" { "+g.scope(start)+" }")
		if g.ends = ends; strings.Contains(start, "=E") || strings.Contains(start, "=S") {
			caught = strings.TrimSuffix(start, ":keep")
			g.ends = append(g.ends, caught)
		}
	}
	last := g.path(g.id("start") + trigger)
	for _, thrown := range append(throws, caught) {
		if thrown == "" {
			continue
		}
		split, next := g.id(g.pick("xor", "xor", "and")), g.task()
		g.add(last, split, g.id("t"), g.id("end")+thrown)
		g.add(split, next)
		last = next
	}
	g.add(last, g.id("end"))
	if g.IntN(8) == 0 { // a flow from anywhere to anywhere
		from, to := g.pick(g.tasks...), g.pick(g.tasks...)
		g.add(from, g.id("t"), to)
	}
	text := strings.Join(g.lines, "; ")
	g.lines, g.tasks, g.ends, g.depth = outer.lines, outer.tasks, outer.ends, outer.depth
	return text
}

// path adds a task after from, perhaps blocks after that, and returns the last task.
func (g *generator) path(from string) string {
	last := g.task()
	if strings.HasSuffix(from, ">") {
		g.lines = append(g.lines, from+" "+last)
	} else {
		g.add(from, last)
	}
	for g.fuel > 0 && g.IntN(3) > 0 {
		g.fuel--
		exit := g.block(last)
		last = g.task()
		g.add(exit, last)
	}
	return last
}

// join returns the right kind of gateway most of the time.
func (g *generator) join(right string) string {
	if g.IntN(7) == 0 {
		return g.id(g.pick("xor", "and", "or"))
	}
	return g.id(g.pick(right, right, right, "or"))
}

// block adds one construct after the task from, and returns its last node.
func (g *generator) block(from string) string {
	switch g.IntN(12) {
	case 0, 1, 2, 3:
		kind := g.pick("and", "and", "xor", "or")
		split, join := g.id(kind), g.join(kind)
		g.add(from, split)
		for range 2 + g.IntN(2) {
			g.add(g.path(split), join)
		}
		return join
	case 4:
		race, join := g.id("race"), g.join("xor")
		g.add(from, race)
		for _, event := range []string{":timer", ":message"} {
			catch := g.id("catch")
			g.add(race, catch+event)
			g.add(g.path(catch), join)
		}
		return join
	case 5:
		head, test := g.join("xor"), g.id(g.pick("xor", "xor", "xor", "xor", "or", "and"))
		g.add(from, head)
		g.add(g.path(head), test, g.task(), head)
		return test
	case 6:
		split := g.id(g.pick("xor", "xor", "and"))
		g.add(from, split)
		if last := g.path(split); g.IntN(4) == 0 {
			g.add(last, g.task(), last)
		} else {
			g.add(last, g.id("t"), g.end())
		}
		return split
	case 7:
		return g.guard(from, g.pick(":timer", ":message", ":error=work", ":timer:keep", ":message:keep"))
	case 8:
		t, undo, throw := g.id("t"), g.id("undo"), g.id("throw")
		g.add(from, t+":undo="+undo, throw+":compensate")
		g.add(undo)
		return throw
	case 9:
		join := g.join("or")
		g.add(g.path(from+" ?>"), join)
		g.add(g.path(from+g.pick(" ?>", " />")), join)
		return join
	}
	sub := g.id("sub")
	event := g.pick("", ":timer", ":message:keep", ":error=work", ":error="+g.id("E"), ":escalation="+g.id("S"),
		":escalation="+g.id("S")+":keep")
	var throws []string
	if strings.Contains(event, "=E") || strings.Contains(event, "=S") {
		throws = []string{strings.TrimSuffix(event, ":keep")}
	}
	inside := g.scope("", throws...)
	g.add(from, sub+g.pick("", "", ":many")+" { "+inside+" }")
	if event == "" {
		return sub
	}
	return g.guard(sub, event)
}

// guard puts a boundary event on host. Its path ends, or merges with the normal one.
func (g *generator) guard(host, event string) string {
	b, after := g.id("b"), g.task()
	g.add(host, after)
	g.add(b + "@" + host + event)
	last, right := "", "xor"
	if strings.HasSuffix(event, ":keep") {
		last, right = fmt.Sprint("t", 900+g.ids), "or"
		g.add(b, last)
	} else {
		last = g.path(b)
	}
	if g.IntN(2) == 0 {
		if right == "xor" {
			g.add(last, g.id("t"))
			last = fmt.Sprint("t", g.ids)
		}
		g.add(last, g.id("end")+g.pick("", "", ":terminate"))
		return after
	}
	join := g.join(right)
	g.add(after, join)
	g.add(last, join)
	return join
}
