package query

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/store"
)

// Origin says where a record of history belongs.
type Origin struct {
	Root int64
	// Definition and what follows are the instance's as they are now.
	Definition  int64
	Process     string
	Version     int
	Tenant      string
	BusinessKey string
	// Position orders the records of one tree by when they began.
	Position int64
}

// Event is an entry of history with the time and user of its step.
type Event struct {
	core.Event
	Origin
	Revision int64
	Time     core.Time
	User     string
}

// viewField reads a field from a record of type T.
func viewField[T any, V string | int64 | bool](typ Type, get func(*T) V) *field {
	return &field{typ: typ, get: func(record any) any { return get(record.(*T)) }}
}

func viewKey[T any](get func(*T) int64) *field {
	f := viewField(Number, get)
	f.inTree = true
	return f
}

func viewTime[T any](get func(*T) core.Time) *field {
	return viewField(Time, func(r *T) int64 { return int64(get(r)) })
}

// defineView adds what all views have.
func defineView[T any](name string, fold func(*folding) folder, origin func(*T) *Origin, fields map[string]*field) *kind {
	return define(&kind{
		name: name, fold: fold, visible: instanceReaders, order: []string{"instance", "position"},
		relations: map[string]relation{"instance": toInstance},
		fields: with(fields, map[string]*field{
			"root":        viewField(Number, func(r *T) int64 { return origin(r).Root }),
			"definition":  viewField(Number, func(r *T) int64 { return origin(r).Definition }),
			"process":     viewField(Text, func(r *T) string { return origin(r).Process }),
			"tenant":      viewField(Text, func(r *T) string { return origin(r).Tenant }),
			"businessKey": viewField(Text, func(r *T) string { return origin(r).BusinessKey }),
			"position":    viewField(Number, func(r *T) int64 { return origin(r).Position }),
		}),
	})
}

var events = defineEvents("event", func(f *folding) folder { return eventFolder{f} })

// defineEvents defines a view whose records are of type Event.
func defineEvents(name string, fold func(*folding) folder) *kind {
	return defineView(name, fold, func(e *Event) *Origin { return &e.Origin }, map[string]*field{
		"key":      viewKey(func(e *Event) int64 { return e.Key }),
		"scope":    viewKey(func(e *Event) int64 { return e.Scope }),
		"instance": viewField(Number, func(e *Event) int64 { return e.Instance }),
		"kind":     viewField(Text, func(e *Event) string { return e.Kind.String() }),
		"element":  viewField(Text, func(e *Event) string { return e.Element }),
		"name":     viewField(Text, func(e *Event) string { return e.Name }),
		"text":     viewField(Text, func(e *Event) string { return e.Text }),
		"number":   viewField(Number, func(e *Event) int64 { return e.Number }),
		"revision": viewField(Number, func(e *Event) int64 { return e.Revision }),
		"user":     viewField(Text, func(e *Event) string { return e.User }),
		"time":     viewTime(func(e *Event) core.Time { return e.Time }),
	})
}

// folder turns the events of one tree into records.
type folder interface {
	// add takes the next event of a wanted instance. It must not keep e.
	add(e *Event)
	// called says that a token has started an instance.
	called(token, instance int64)
	// finish emits the records that were still open.
	finish()
}

type eventFolder struct{ *folding }

func (f eventFolder) add(e *Event)      { f.emit(e) }
func (eventFolder) called(int64, int64) {}
func (eventFolder) finish()             {}

// folding is what folders work with.
type folding struct {
	// emit takes a pointer to a record, and does not keep it.
	emit func(record any)
	// node returns nil if the definition has been deleted.
	node func(definition int64, element string) *graph.Node
}

// step is a row of history.
type step struct {
	root, revision int64
	time           core.Time
	user           string
	events         []byte
}

// fold passes the records of the wanted instances to emit, tree by tree.
func (s *Service) fold(ctx context.Context, k *kind, wanted map[int64]*core.Instance, emit func(any)) error {
	var roots []int64
	for _, instance := range wanted {
		roots = append(roots, instance.Root)
	}
	slices.Sort(roots)
	nodes := nodeFinder{ctx: ctx, graphs: s.graphs, known: map[int64]*core.Definition{}}
	tools := &folding{emit: emit, node: nodes.find}
	f := k.fold(tools)
	var root, position int64
	var e Event
	err := s.steps(ctx, slices.Compact(roots), func(st step) error {
		if st.root != root {
			f.finish()
			f, root, position = k.fold(tools), st.root, 0
		}
		list, err := store.DecodeEvents(st.events)
		if err != nil {
			return fmt.Errorf("history of instance %d, step %d: %w", st.root, st.revision, err)
		}
		for _, event := range list {
			position++
			if event.Kind == core.InstanceStarted && event.Scope != 0 {
				f.called(event.Scope, event.Instance)
			}
			if in := wanted[event.Instance]; in != nil {
				e = Event{event, Origin{in.Root, in.Definition, in.Process, in.Version, in.Tenant, in.BusinessKey, position}, st.revision, st.time, st.user}
				f.add(&e)
			}
		}
		return nodes.err
	})
	if err == nil {
		f.finish()
	}
	return err
}

// steps visits the history of trees in order. It reads in pages, so that it
// holds no connection while visit runs.
func (s *Service) steps(ctx context.Context, roots []int64, visit func(step) error) error {
	const pageRows, pageBytes = 5000, 8 << 20
	const columns = "SELECT root, revision, time, actor, events FROM potok_history WHERE "
	// A tree that a page has cut is continued alone, which its key then serves.
	var cut *step
	for len(roots) > 0 || cut != nil {
		query, args := columns+s.db.In("root", "$1"), []any{roots}
		if cut != nil {
			query, args = columns+"root = $1 AND revision > $2", []any{cut.root, cut.revision}
		}
		var page []step
		size := 0
		err := s.each(ctx, func(r db.Row) error {
			var st step
			if err := r.Scan(&st.root, &st.revision, &st.time, &st.user, &st.events); err != nil {
				return err
			}
			if page, size = append(page, st), size+len(st.events); len(page) == pageRows || size > pageBytes {
				return errEnough
			}
			return nil
		}, fmt.Sprintf("%s ORDER BY root, revision LIMIT %d", query, pageRows), args...)
		switch {
		case errors.Is(err, errEnough):
			cut = &page[len(page)-1]
			next, _ := slices.BinarySearch(roots, cut.root+1)
			roots = roots[next:]
		case err != nil:
			return err
		case cut != nil:
			cut = nil
		default:
			roots = nil
		}
		for _, st := range page {
			if err := visit(st); err != nil {
				return err
			}
		}
	}
	return nil
}

// nodeFinder looks up elements during one fold, and keeps the first error.
type nodeFinder struct {
	ctx    context.Context
	graphs Graphs
	known  map[int64]*core.Definition
	err    error
}

func (n *nodeFinder) find(definition int64, element string) *graph.Node {
	d, ok := n.known[definition]
	if !ok {
		var err error
		if d, err = n.graphs(n.ctx, definition); err != nil && !errors.Is(err, core.ErrNotFound) {
			n.err = err
		}
		n.known[definition] = d
	}
	if d == nil {
		return nil
	}
	return d.Nodes[element]
}
