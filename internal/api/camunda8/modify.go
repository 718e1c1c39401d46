package camunda8

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"google.golang.org/grpc/codes"

	"github.com/potok/potok/internal/api"
	"github.com/potok/potok/internal/api/camunda8/wire"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/value"
)

// definitionOf returns the process of a running instance.
func (g *Gateway) definitionOf(ctx context.Context, tree *core.Tree, instance int64) (*core.Definition, error) {
	in, err := tree.Instance(instance)
	if err != nil {
		return nil, err
	}
	return g.engine.Graph(ctx, in.Definition)
}

func node(d *core.Definition, id string) (*graph.Node, error) {
	if n := d.Nodes[id]; n != nil {
		return n, nil
	}
	return nil, invalid("version %d of process %q has no element %.200q", d.Version, d.ID, id)
}

// ModifyProcessInstance terminates, moves and activates elements, all or none.
func (g *Gateway) ModifyProcessInstance(ctx context.Context, r *wire.Modify) (*wire.Empty, error) {
	return empty(g.engine.MoveTokensBy(ctx, api.Actor(ctx), r.Instance,
		func(tree *core.Tree) (_ []core.Move, err error) {
			m := modification{tree: tree, at: map[*graph.Node][]core.Token{}}
			if m.process, err = g.definitionOf(ctx, tree, r.Instance); err != nil {
				return nil, err
			}
			tokens, err := tree.Tokens(r.Instance)
			for _, t := range tokens {
				m.at[t.Node] = append(m.at[t.Node], t)
			}
			if err == nil {
				err = m.plan(r)
			}
			// Removals go first, lest one by id should take a token that has just been added.
			return append(m.removals, m.starts...), err
		}))
}

// modification turns Zeebe's instructions into moves.
type modification struct {
	tree             *core.Tree
	process          *core.Definition
	at               map[*graph.Node][]core.Token
	removals, starts []core.Move
}

func (m *modification) plan(r *wire.Modify) error {
	for _, t := range r.Terminate {
		m.removals = append(m.removals, core.Move{Kind: core.Remove, Token: max(t.Key, 0), Element: t.Element})
	}
	for _, move := range r.Move {
		if err := m.move(move); err != nil {
			return err
		}
	}
	for _, a := range r.Activate {
		if err := m.activate(a.Element, a.Ancestor, a.Variables); err != nil {
			return err
		}
	}
	return nil
}

func (m *modification) activate(element string, ancestor int64, variables []*wire.Modify_Variables) error {
	n, err := node(m.process, element)
	if err != nil {
		return err
	}
	scopes := []string{"", n.ID}
	for outer := n.Outer().Parent; outer != nil; outer = outer.Parent {
		if outer.IsBody() && len(m.at[outer]) == 0 {
			return refuse(codes.FailedPrecondition,
				"%s is inside the multi-instance activity %s, which is not running; activate that instead", n.Label(),
				outer.Inner.Label())
		}
		scopes = append(scopes, outer.ID)
	}
	scoped := map[string]value.Vars{}
	for _, instruction := range variables {
		if !slices.Contains(scopes, instruction.Scope) {
			return invalid("the scope %.200q of the variables is neither %s nor around it", instruction.Scope,
				n.Label())
		}
		more, err := readVariables(instruction.Variables)
		if err != nil {
			return err
		}
		scope := cmp.Or(instruction.Scope, m.process.ID)
		if scoped[scope] == nil {
			scoped[scope] = value.Vars{}
		}
		maps.Copy(scoped[scope], more)
	}
	m.starts = append(m.starts,
		core.Move{Kind: core.StartBefore, Element: element, Ancestor: max(ancestor, 0), Scoped: scoped})
	return nil
}

func (m *modification) move(r *wire.Modify_Move) error {
	target, err := node(m.process, r.Target)
	if err != nil {
		return err
	}
	sources, err := m.sources(r)
	for _, source := range sources {
		ancestor := r.Ancestor
		switch {
		case r.ParentIsAncestor:
			ancestor = source.Parent
		case r.InferAncestor:
			ancestor = m.sharedScope(source, target)
		}
		m.removals = append(m.removals, core.Move{Kind: core.Remove, Token: source.Key})
		if err := m.activate(r.Target, ancestor, r.Variables); err != nil {
			return err
		}
	}
	return err
}

func (m *modification) sources(r *wire.Modify_Move) ([]core.Token, error) {
	if r.Key > 0 {
		t, err := m.tree.Token(r.Key)
		if err != nil {
			return nil, recode(err, fault.ErrNotFound, codes.InvalidArgument)
		}
		return []core.Token{t}, nil
	}
	n, err := node(m.process, r.Element)
	if err != nil {
		return nil, err
	}
	return m.at[n.Outer()], nil
}

// sharedScope returns the nearest scope around source that is also around target.
func (m *modification) sharedScope(source core.Token, target *graph.Node) int64 {
	for scope, err := m.tree.Token(source.Parent); err == nil; scope, err = m.tree.Token(scope.Parent) {
		for outer := target.Outer().Parent; outer != nil; outer = outer.Parent {
			if outer == scope.Node {
				return scope.Key
			}
		}
	}
	return 0
}

// MigrateProcessInstance moves an instance to another definition. Each active element must be mapped.
func (g *Gateway) MigrateProcessInstance(ctx context.Context, r *wire.Migrate) (*wire.Empty, error) {
	key := r.Plan.GetDefinition()
	if err := positive("targetProcessDefinitionKey", key); err != nil {
		return nil, err
	}
	if _, err := g.engine.Definition(ctx, api.Actor(ctx), engine.ProcessKind, engine.Ref{Key: key}); err != nil {
		return nil, err
	}
	target, err := g.engine.Graph(ctx, key)
	if err != nil {
		return nil, err
	}
	migration := core.Migrate{Instance: r.Instance, Target: target}
	err = g.engine.Read(ctx, api.Actor(ctx), r.Instance, func(tree *core.Tree) error {
		source, err := g.definitionOf(ctx, tree, r.Instance)
		if err == nil {
			migration.Elements, err = readMappings(r.Plan.Mappings, source, target)
		}
		return err
	})
	if err == nil {
		err = g.engine.Migrate(ctx, api.Actor(ctx), migration)
	}
	// The elements exist, so what is left to object to is the change itself.
	return empty(recode(err, fault.ErrInvalid, codes.FailedPrecondition))
}

func readMappings(mappings []*wire.Migrate_Mapping, source, target *core.Definition) (map[string]string, error) {
	known := func(d *core.Definition, id string) (err error) {
		if d.Flows[id] == nil {
			_, err = node(d, id)
		}
		return err
	}
	elements := map[string]string{}
	for _, m := range mappings {
		if m.Source == source.ID && m.Target == target.ID {
			continue
		}
		if err := cmp.Or(known(source, m.Source), known(target, m.Target)); err != nil {
			return nil, err
		}
		if elements[m.Source] != "" {
			return nil, invalid("the element %q is mapped twice", m.Source)
		}
		elements[m.Source] = m.Target
	}
	return elements, nil
}
