package camunda7

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/api/camunda7/setup"
	"github.com/potok/potok/internal/lang/expr"
	"github.com/potok/potok/internal/lang/juel"
	"github.com/potok/potok/internal/value"
)

// taskFilter is a stored search for tasks. It finds only what its caller may see.
type taskFilter struct {
	ResourceType, Name text
	Query              criteria
	Properties         map[string]json.RawMessage
}

func (d *door) savedFilters() setup.Table[taskFilter] {
	return setup.Table[taskFilter]{Store: d.Setup, Kind: setup.Filter}
}

// newID returns an id that sorts after those before it.
func newID() string { return uuid.Must(uuid.NewV7()).String() }

func (d *door) addTaskFilters() {
	d.search("/filter", &listing{
		sources: []source{listed("itemCount", eachTaskFilter)},
		tests: tests{
			"filterId": shows("id"), "resourceType": shows("resourceType"), "name": shows("name"),
			"nameLike": showsLike("name"), "owner": shows("owner"),
		},
		sortsReplies: true,
		sorts: map[string]string{
			"filterId": "id", "resourceType": "resourceType", "name": "name", "owner": "owner",
		},
	})
	d.handle("POST /filter/create", func(c *call) (any, error) { return c.saveTaskFilter(newID()) })
	on := func(route string, h func(*call, setup.Record[taskFilter]) (any, error), errs ...styles) {
		d.handle(route, func(c *call) (any, error) {
			if err := c.actor.Allow("", access.WorkTasks); err != nil {
				return nil, err
			}
			f, err := need(c, c.savedFilters(), "Filter")
			if err != nil {
				return nil, err
			}
			return h(c, f)
		}, errs...)
	}
	on("GET /filter/{id}", (*call).showTaskFilter)
	on("PUT /filter/{id}", func(c *call, f setup.Record[taskFilter]) (any, error) {
		err := c.mayOwn(f.User)
		if err == nil {
			_, err = c.saveTaskFilter(f.ID)
		}
		return nil, err
	})
	on("DELETE /filter/{id}", func(c *call, f setup.Record[taskFilter]) (any, error) {
		if err := c.mayOwn(f.User); err != nil {
			return nil, err
		}
		return nil, c.savedFilters().Delete(c.ctx, f.ID)
	}, ifMissing(notFound.withCode()))
	for name, answer := range map[string]func(*params) (any, error){
		"list": func(p *params) (any, error) {
			w, err := p.window()
			return p.tasks.find(p, w), err
		},
		"count":        func(p *params) (any, error) { return p.tasks.counted(p) },
		"singleResult": singleTask,
	} {
		run := func(c *call, f setup.Record[taskFilter]) (any, error) {
			var more criteria
			if err := c.read(&more); err != nil {
				return nil, err
			}
			p, err := c.filterParams(f.Document, more)
			if err != nil {
				return nil, err
			}
			return answer(p)
		}
		on("GET /filter/{id}/"+name, run)
		on("POST /filter/{id}/"+name, run)
	}
}

// mayOwn lets agents keep filters of their own, and those who manage tasks any.
func (c *call) mayOwn(owner string) error {
	if owner != "" && owner == c.actor.Name {
		return c.actor.Allow("", access.WorkTasks)
	}
	return c.actor.Allow("", access.ManageTasks)
}

func (c *call) saveTaskFilter(id string) (any, error) {
	var body struct {
		taskFilter
		Owner text
	}
	if err := c.read(&body); err != nil {
		return nil, err
	}
	f := setup.Record[taskFilter]{ID: id, User: string(body.Owner), Document: body.taskFilter}
	if !c.actor.Can("", access.ManageTasks) {
		f.User = cmp.Or(f.User, c.actor.Name)
	}
	switch err := c.mayOwn(f.User); {
	case err != nil:
		return nil, err
	case body.ResourceType != "Task":
		return nil, badRequest.say("Unable to save filter with invalid resource type '%s'; it takes Task",
			body.ResourceType)
	case body.Name == "":
		return nil, badRequest.say("Unable to save filter with invalid content: name is null or empty")
	}
	f.Document.Query = c.paramsOf(body.Query).criteria
	if err := c.savedFilters().Put(c.ctx, f); err != nil {
		return nil, err
	}
	return c.showTaskFilter(f)
}

func eachTaskFilter(p *params, yield func(object) error) error {
	if err := p.actor.Allow("", access.WorkTasks); err != nil {
		return err
	}
	return p.savedFilters().Each(p.ctx, func(f setup.Record[taskFilter]) error {
		o, err := p.showTaskFilter(f)
		if err != nil {
			return err
		}
		return yield(o.(object))
	})
}

func (c *call) showTaskFilter(r setup.Record[taskFilter]) (any, error) {
	f, none := r.Document, json.RawMessage("[]")
	query := criteria{"taskVariables": none, "processVariables": none, "caseInstanceVariables": none, "orQueries": none}
	maps.Copy(query, f.Query)
	o := object{
		{"id", r.ID}, {"resourceType", string(f.ResourceType)}, {"name", string(f.Name)}, {"owner", optional(r.User)},
		{"query", showRaw(query)}, {"properties", showRaw(f.Properties)},
	}
	if !c.option("itemCount", false) {
		return o, nil
	}
	p, err := c.filterParams(f, nil)
	if err != nil {
		return nil, err
	}
	counted, err := c.tasks.counted(p)
	return append(o, field{"itemCount", counted.get("count")}), err
}

func showRaw(fields map[string]json.RawMessage) (o object) {
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		o = append(o, field{name, fields[name]})
	}
	return o
}

func singleTask(p *params) (any, error) {
	switch found, err := p.tasks.find(p, window{0, 2}).all(); {
	case err != nil || len(found) == 0:
		return nil, err
	case len(found) > 1:
		return nil, badRequest.withCode().say("Filter does not return a valid single result: it finds several tasks")
	default:
		return found[0], nil
	}
}

// filterParams returns a filter's search for the caller. The criteria of more replace
// the filter's, and its conditions and orders follow them.
func (c *call) filterParams(f taskFilter, more criteria) (*params, error) {
	all, err := c.evaluated(f.Query)
	if err != nil {
		return nil, err
	}
	for name, raw := range c.paramsOf(more).criteria {
		var own, added []map[string]json.RawMessage
		if json.Unmarshal(all[name], &own) == nil && json.Unmarshal(raw, &added) == nil {
			if raw, err = json.Marshal(append(own, added...)); err != nil {
				return nil, err
			}
		}
		all[name] = raw
	}
	return c.paramsOf(all), nil
}

// evaluated puts the value of each expression in its place.
func (c *call) evaluated(given criteria) (_ criteria, err error) {
	plain := criteria{}
	for name, raw := range given {
		if own, ok := strings.CutSuffix(name, "Expression"); ok {
			plain[own], err = c.evaluate(value.Raw(raw).String())
		} else if name == "orQueries" {
			plain[name], err = c.evaluatedGroups(raw)
		} else if given[name+"Expression"] == nil {
			plain[name] = raw
		}
		if err != nil {
			return nil, badRequest.say("The filter's %s cannot be evaluated: %v", name, err)
		}
	}
	return plain, nil
}

func (c *call) evaluatedGroups(list json.RawMessage) (json.RawMessage, error) {
	var groups []criteria
	err := json.Unmarshal(list, &groups)
	for i := 0; err == nil && i < len(groups); i++ {
		delete(groups[i], "orQueries") // they do not nest, and Camunda writes an empty list
		groups[i], err = c.evaluated(c.paramsOf(groups[i]).criteria)
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(groups)
}

// callerEnv lets an expression ask for the time, the caller and the caller's groups.
type callerEnv struct {
	expr.Static
	actor access.Actor
}

func (e callerEnv) Context() expr.Context {
	return expr.Context{User: e.actor.Name, Groups: e.actor.Groups}
}

func (c *call) evaluate(source string) (json.RawMessage, error) {
	program, err := juel.Compile(source)
	if err != nil {
		return nil, err
	}
	v, err := program.Eval(callerEnv{expr.Static{Time: c.now()}, c.actor})
	if at, notDate := time.Parse(time.RFC3339, v.String()); notDate == nil {
		v = value.Text(at.Format(dateLayout))
	}
	if v.IsNull() || bytes.Equal(v.JSON, []byte("[]")) {
		v = value.Text("") // nothing equals that, whereas a criterion that is null would match all
	}
	return v.JSON, err
}
