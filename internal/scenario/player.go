package scenario

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/core/memory"
	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/value"
)

// Epoch is where the virtual clock begins: a Monday morning.
var Epoch = time.Date(2030, time.January, 7, 9, 0, 0, 0, time.UTC)

// ErrStepLimit says that a player has taken MaxSteps steps.
var ErrStepLimit = errors.New("stopped at the step limit")

// Player drives an Engine, and follows what it reports.
type Player struct {
	Engine Engine
	// Read returns a file that a script names.
	Read func(name string) ([]byte, error)
	// Print, if set, gets each command and each line of its trace.
	Print func(line string, command bool)
	// Vars are given to every start, beneath the command's own.
	Vars     value.Vars
	Now      time.Time
	MaxSteps int

	memory.Ledger
	// Root is the instance started last, and Path the flow nodes entered since.
	Root int64
	Path []string

	processes []string // deployed, in order
	choices   map[string][][]string
	user      string
	steps     int
	trace     []string
	scopes    map[int64]string // the element of each token
}

// NewPlayer returns a player whose clock stands at Epoch.
func NewPlayer(engine Engine) *Player {
	return &Player{
		Engine: engine, Now: Epoch, MaxSteps: 10_000, Ledger: memory.NewLedger(), scopes: map[int64]string{},
	}
}

// Deploy adds a file to the engine, and returns the ids of its processes.
func (p *Player) Deploy(name string, data []byte) ([]string, error) {
	ids, err := p.Engine.Deploy(name, data)
	for _, id := range ids {
		if !slices.Contains(p.processes, id) {
			p.processes = append(p.processes, id)
		}
	}
	return ids, err
}

// Play runs a script up to its first command that does not do what it says.
func (p *Player) Play(script *Script) error {
	for _, c := range script.Commands {
		if err := p.Do(c); err != nil {
			return fmt.Errorf("%s:%d: %s: %w", script.Name, c.Line, c.Text, err)
		}
	}
	return nil
}

// Do runs one command, and then whatever is due.
func (p *Player) Do(c Command) error {
	if p.Print != nil {
		p.Print(c.Text, true)
	}
	p.trace, p.user = nil, c.Options["user"]
	err := verbs[c.Verb].run(p, c)
	p.user = ""
	switch {
	case c.Refused && err == nil:
		return errors.New("it should have been refused")
	case c.Refused:
		p.say("refused")
	case err != nil:
		return err
	}
	if err := p.runDue(p.Now); err != nil {
		return err
	}
	if c.Traced && !slices.Equal(c.Trace, p.trace) {
		return fmt.Errorf("it caused\n\t%s\nand not\n\t%s", strings.Join(p.trace, "\n\t"),
			strings.Join(c.Trace, "\n\t"))
	}
	return nil
}

func (p *Player) say(line string) {
	p.trace = append(p.trace, line)
	if p.Print != nil {
		p.Print(line, false)
	}
}

func (p *Player) step(key int64, cmd core.Command) error {
	if p.steps++; p.steps > p.MaxSteps {
		return fmt.Errorf("%w of %d", ErrStepLimit, p.MaxSteps)
	}
	in := core.Input{Now: p.Now, User: p.user}
	if p.choices != nil {
		in.Choose = p.choose
	}
	results, err := p.Engine.Step(key, in, cmd)
	if key == 0 && len(results) > 0 {
		p.Root, p.Path = results[0].Root, nil
	}
	for _, res := range results {
		p.Apply(res)
		for _, e := range res.Events {
			if line := p.describe(res, e); line != "" {
				p.say(line)
			}
		}
	}
	return err
}

// choose takes the next choice that the script has made for n.
func (p *Player) choose(n *graph.Node, _ int64) (flows []*graph.Flow, forced bool) {
	queue := p.choices[n.ID]
	if len(queue) == 0 {
		return nil, false
	}
	p.choices[n.ID] = queue[1:]
	for _, f := range n.Out {
		if slices.Contains(queue[0], f.ID) || slices.Contains(queue[0], f.Target.ID) {
			flows = append(flows, f)
		}
	}
	return flows, true
}

// nextTimer returns the timer that falls due first.
func (p *Player) nextTimer() (next core.Timer, ok bool) {
	for _, t := range p.Timers {
		if t.Incident == 0 && !t.Suspended && (!ok || t.Due < next.Due || t.Due == next.Due && t.Key < next.Key) {
			next, ok = t, true
		}
	}
	return next, ok
}

// runDue moves the clock to until, and fires each timer at its time.
func (p *Player) runDue(until time.Time) error {
	for t, ok := p.nextTimer(); ok && t.Due <= core.At(until); t, ok = p.nextTimer() {
		if due := t.Due.Time(); due.After(p.Now) {
			p.Now = due.In(p.Now.Location())
		}
		if err := p.step(t.Key, core.Fire{Key: t.Key}); err != nil {
			return err
		}
	}
	p.Now = until
	return nil
}

// node returns an element of an instance's definition, or nil.
func (p *Player) node(instance int64, id string) *graph.Node {
	def, err := p.Engine.Definition(p.Instances[instance].Definition)
	if err != nil {
		return nil
	}
	return def.Nodes[id]
}

// State returns "completed", "cancelled", "incident" or "waiting", for Root.
func (p *Player) State() string {
	if state := p.Instances[p.Root].State; state != core.Active {
		return string(state)
	}
	for _, incident := range p.Incidents {
		if incident.Root == p.Root {
			return "incident"
		}
	}
	return "waiting"
}

// Output returns the variables of Root's process.
func (p *Player) Output() value.Vars {
	vars := value.Vars{}
	for _, v := range p.Variables {
		if v.Instance == p.Root {
			vars[v.Name] = v.Value
		}
	}
	return vars
}

// Waiting returns, in order, the element of each token in Root's tree. Scopes
// and call activities are left out, unless nothing is inside them.
func (p *Player) Waiting() (elements []string) {
	busy := map[*graph.Node]bool{}
	counts := map[*graph.Node]int{}
	for _, in := range p.Instances {
		if in.Root != p.Root || in.State != core.Active {
			continue
		}
		if in.Parent != 0 {
			busy[p.node(in.Parent, in.CallerElement)] = true
		}
		for id, count := range in.Tokens {
			n := p.node(in.Key, id)
			counts[n] += count
			busy[n.Parent] = true
		}
	}
	for n, count := range counts {
		if !busy[n] {
			elements = append(elements, slices.Repeat([]string{n.ID}, count)...)
		}
	}
	slices.Sort(elements)
	return elements
}
