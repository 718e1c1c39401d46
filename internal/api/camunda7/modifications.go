package camunda7

import (
	"cmp"
	"fmt"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine"
	"github.com/potok/potok/internal/engine/query"
	"github.com/potok/potok/internal/value"
)

type instruction struct {
	Type, ActivityID, TransitionID                                       string
	ActivityInstanceID, TransitionInstanceID, AncestorActivityInstanceID text
	Variables                                                            map[string]typedValue
}

type instructions []instruction

var moveKinds = map[string]core.MoveKind{
	"startBeforeActivity": core.StartBefore, "startAfterActivity": core.StartAfter, "startTransition": core.TakeFlow,
	"cancel": core.Remove,
}

func (list instructions) moves() (moves []core.Move, err error) {
	for _, in := range list {
		m := core.Move{Kind: moveKinds[in.Type], Element: in.ActivityID}
		switch token := cmp.Or(in.ActivityInstanceID, in.TransitionInstanceID); {
		case m.Kind == 0:
			return nil, badRequest.say("an instruction has the type '%s'; it takes cancel, startBeforeActivity, "+
				"startAfterActivity or startTransition", in.Type)
		case m.Kind == core.TakeFlow:
			m.Element = in.TransitionID
		case m.Kind == core.Remove && token != "":
			m.Element, m.Token = "", parseKey(string(token))
		}
		if m.Element == "" && m.Token == 0 {
			return nil, badRequest.say(
				"an instruction of type '%s' does not say which activity, transition or instance it is for", in.Type)
		}
		if in.AncestorActivityInstanceID != "" {
			m.Ancestor = parseKey(string(in.AncestorActivityInstanceID))
		}
		m.Variables, m.Local = value.Vars{}, value.Vars{}
		for name, t := range in.Variables {
			into := m.Variables
			if t.Local {
				into = m.Local
			}
			if into[name], err = t.convert(name); err != nil {
				return nil, err
			}
		}
		moves = append(moves, m)
	}
	return moves, nil
}

type modificationRequest struct {
	ProcessDefinitionID, Annotation text
	Instructions                    instructions
	// CancellationSourceExternal is read only from an application.
	CancellationSourceExternal flag
	selection
	skipping
}

func (m *modificationRequest) command(instance int64, moves []core.Move) core.Modify {
	return core.Modify{Instance: instance, Moves: moves, Annotation: string(m.Annotation), Skip: m.skip()}
}

// runningInstance checks the path's instance as the routes that modify one do.
func (c *call) runningInstance() (core.Instance, error) {
	in, err := c.Query.Instances.First(c.ctx, c.actor, query.And(query.Eq("key", c.key()), query.Open()))
	if err != nil && unlessMissing(err) == nil {
		err = engineFailure.say("Process instance '%s' does not exist", c.id())
	}
	return in, err
}

func modifyInstance(c *call, m *modificationRequest) (any, error) {
	moves, err := m.Instructions.moves()
	if err != nil || len(moves) == 0 {
		return nil, err
	}
	if _, err = c.runningInstance(); err == nil {
		cmd := m.command(c.key(), moves)
		cmd.Internal = c.direct() != nil && !bool(m.CancellationSourceExternal)
		err = c.Engine.MoveTokens(c.ctx, c.actor, cmd)
	}
	return nil, err
}

// plan returns the definition and moves of a request for several instances.
func (m *modificationRequest) plan(c *call) (engine.Definition, []core.Move, error) {
	moves, err := m.Instructions.moves()
	if err == nil && len(moves) == 0 {
		err = badRequest.say("The instructions cannot be empty")
	}
	if err != nil {
		return engine.Definition{}, nil, err
	}
	def, err := c.definition(engine.ProcessKind, string(m.ProcessDefinitionID))
	return def, moves, err
}

func modifyInstances(c *call, m *modificationRequest) (any, error) {
	def, moves, err := m.plan(c)
	if err != nil {
		return nil, err
	}
	return nil, c.inTurn(m.selection, query.Open(), def, func(in core.Instance) error {
		return c.Engine.MoveTokens(c.ctx, c.actor, m.command(in.Key, moves))
	})
}

// inTurn changes the selected instances, which must all be of one definition, until one refuses.
func (c *call) inTurn(s selection, among query.Filter, def engine.Definition, change func(core.Instance) error) error {
	all, err := s.instances(c, among)
	if err != nil {
		return err
	}
	for _, in := range all {
		if in.Definition != def.Key {
			return engineFailure.say("Process instance '%d' is not an instance of %s", in.Key, def.Ref())
		}
	}
	for done, in := range all {
		if err := change(in); err != nil && done > 0 {
			return fmt.Errorf("process instance %d, after the %d before it were changed: %w", in.Key, done, err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func restart(c *call, def engine.Definition) (any, error) {
	var body struct {
		modificationRequest
		InitialVariables, WithoutBusinessKey flag
	}
	if err := c.read(&body); err != nil {
		return nil, err
	}
	body.ProcessDefinitionID = text(def.Ref())
	_, moves, err := body.plan(c)
	if err != nil {
		return nil, err
	}
	return nil, c.inTurn(body.selection, query.Ended(), def, func(old core.Instance) (err error) {
		command := engine.Start{Ref: engine.Ref{Key: def.Key}, At: moves, Skip: body.skip()}
		if !body.WithoutBusinessKey {
			command.BusinessKey = old.BusinessKey
		}
		if command.Variables, err = c.pastVariables(old, bool(body.InitialVariables)); err == nil {
			_, err = c.Engine.Start(c.ctx, c.actor, command)
		}
		return err
	})
}

// pastVariables returns those with which an instance ended, or began.
func (c *call) pastVariables(in core.Instance, initial bool) (value.Vars, error) {
	vars := value.Vars{}
	if !initial {
		last, err := c.Query.Variables.List(c.ctx, c.actor, query.Eq("instance", in.Key))
		for _, v := range last {
			vars[v.Name] = v.Value
		}
		return vars, err
	}
	events := query.And(query.Eq("instance", in.Key), query.In("kind", core.VariableCreated, core.ElementEntered))
	for e, err := range c.Query.Events.All(c.ctx, c.actor, query.Search{Filter: events}) {
		if err != nil || e.Kind == core.ElementEntered && e.Key != in.Key {
			return vars, err
		}
		if e.Value != nil && e.Scope == in.Key {
			vars[e.Name] = *e.Value
		}
	}
	return vars, nil
}
