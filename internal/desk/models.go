package desk

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/graph"
)

// model is what the desk reads from a deployed file.
type model struct {
	nodes map[string]*graph.Node
	// rank is a node's distance from the start, which orders the columns of a board.
	rank      map[string]int64
	hasStatus bool
	// cancelHandlers are the ids of the events that catch a ticket's cancellation.
	cancelHandlers []string
}

func statusOf(n *graph.Node) string {
	if n == nil {
		return ""
	}
	return tidy(n.Properties["status"])
}

// tidy makes one line of a label, which a modeller may have broken to fit its shape.
func tidy(label string) string {
	return fmt.Sprintf("%.*s", maxName, strings.Join(strings.Fields(label), " "))
}

// model reads a definition once. What Potok itself could not run does not matter here.
func (l *link) model(ctx context.Context, ws *Workspace, definition string) (*model, error) {
	if m, ok := l.models.Load(definition); ok {
		return m.(*model), nil
	}
	source, err := l.Source(ctx, definition)
	if err != nil {
		return nil, err
	}
	m := &model{nodes: map[string]*graph.Node{}, rank: map[string]int64{}}
	if compiled, _ := graph.Compile(definition, source, graph.Options{Dialect: ws.Engine.Dialect()}); compiled != nil {
		for _, p := range compiled.Processes {
			m.add(p)
		}
	}
	l.models.Store(definition, m)
	return m, nil
}

func (m *model) add(p *graph.Process) {
	for id, n := range p.Nodes {
		m.nodes[id], m.hasStatus = n, m.hasStatus || statusOf(n) != ""
	}
	m.cancelHandlers = append(m.cancelHandlers, cancelHandlersOf(p)...)
	m.rank[p.Root.ID] = 1
	for queue := []*graph.Node{p.Root}; len(queue) > 0; queue = queue[1:] {
		n := queue[0]
		next := slices.Concat(n.Starts, n.Boundaries, n.EventSubprocesses, []*graph.Node{n.Inner})
		for _, f := range n.Out {
			next = append(next, f.Target)
		}
		for _, to := range next {
			if to != nil && m.rank[to.ID] == 0 {
				m.rank[to.ID], queue = m.rank[n.ID]+1, append(queue, to)
			}
		}
	}
}

// TicketDiagram is a ticket's model, and where the ticket stands in it.
type TicketDiagram struct {
	XML       string   `json:"xml"`
	Active    []string `json:"active" doc:"The ids of the elements that hold a token."`
	Visited   []string `json:"visited" doc:"The ids of the elements entered, in the order of their first visit."`
	Cancelled []string `json:"cancelled" doc:"Those of the visited whose last visit was cut short."`
	Incidents []string `json:"incidents" doc:"The ids of the elements that have an incident."`
}

// Diagram asks the engine.
func (d *Desk) Diagram(ctx context.Context, actor access.Actor, workspace, id string) (*TicketDiagram, error) {
	ws, t, err := d.openTicket(ctx, actor, workspace, id)
	if err != nil {
		return nil, err
	}
	if t.ProcessInstanceID == "" {
		return nil, fault.New(fault.ErrNotFound, "ticket %d has no process instance", t.Number)
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	engine := d.engine(ws)
	seen, err := engine.Observe(ctx, t.ProcessInstanceID)
	if err != nil {
		return nil, fromEngine(err)
	}
	source, err := engine.Source(ctx, seen.Definition)
	if err != nil {
		return nil, fromEngine(err)
	}
	diagram := &TicketDiagram{XML: diagramOnly(source), Active: []string{}, Visited: []string{}, Incidents: []string{}}
	add := func(ids *[]string, id string) {
		id = strings.TrimSuffix(id, graph.BodySuffix)
		if !slices.Contains(*ids, id) {
			*ids = append(*ids, id)
		}
	}
	for _, v := range seen.Visits {
		if v.Definition == seen.Definition {
			add(&diagram.Visited, v.Element)
			if v.Active {
				add(&diagram.Active, v.Element)
			}
		}
	}
	diagram.Cancelled = cancelledElements(seen, diagram.Visited)
	for _, incident := range seen.Incidents {
		if slices.Contains(diagram.Visited, incident.Element) {
			add(&diagram.Incidents, incident.Element)
		}
	}
	return diagram, nil
}

// cancelledElements goes by the last visit of each element. A loop is judged by its body, not by its last item.
func cancelledElements(seen Observation, visited []string) []string {
	cancelled := map[string]bool{}
	for _, v := range seen.Visits {
		if v.Definition == seen.Definition {
			cancelled[v.Element] = v.Cancelled
		}
	}
	return slices.DeleteFunc(slices.Clone(visited), func(id string) bool {
		if body, loops := cancelled[id+graph.BodySuffix]; loops {
			return !body
		}
		return !cancelled[id]
	})
}
