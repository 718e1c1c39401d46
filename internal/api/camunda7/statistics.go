package camunda7

import (
	"fmt"
	"maps"
	"slices"

	"github.com/potok/potok/internal/engine"
	"github.com/potok/potok/internal/engine/query"
)

const statisticsClass = "org.camunda.bpm.engine.rest.dto.repository.%sStatisticsResultDto"

// trouble counts failed jobs, and incidents by type, for each value of a field of the replies.
type trouble struct {
	failedJobs map[string]int64
	incidents  map[string]map[string]int64
}

// trouble counts what the request asks for, by a field of incidents.
func (c *call) trouble(by string, filters ...string) (trouble, error) {
	t := trouble{map[string]int64{}, map[string]map[string]int64{}}
	onlyType := c.r.URL.Query().Get("incidentsForType")
	failedJobs, all, roots := c.option("failedJobs", false), c.option("incidents", false),
		c.option("rootIncidents", false)
	if all && (roots || onlyType != "") || roots && onlyType != "" {
		return t, badRequest.say(
			"Only one of the query parameters incidents, incidentsForType and rootIncidents can be set.")
	}
	if !failedJobs && !all && !roots && onlyType == "" {
		return t, nil
	}
	return t, c.incidents.find(c.by(filters...), whole)(func(o object) error {
		group, kind := textOf(o.get(by)), textOf(o.get("incidentType"))
		root := textOf(o.get("id")) == textOf(o.get("rootCauseIncidentId"))
		if failedJobs && root && kind == failedJob {
			t.failedJobs[group]++
		}
		if all || roots && root || kind == onlyType {
			if t.incidents[group] == nil {
				t.incidents[group] = map[string]int64{}
			}
			t.incidents[group][kind]++
		}
		return nil
	})
}

func (t trouble) show(class, name string, instances int64) object {
	counts := t.incidents[name]
	return object{
		{"@class", fmt.Sprintf(statisticsClass, class)}, {"id", name}, {"instances", instances},
		{"failedJobs", t.failedJobs[name]},
		{"incidents", mapped(slices.Sorted(maps.Keys(counts)), func(kind string) object {
			return object{{"incidentType", kind}, {"incidentCount", counts[kind]}}
		})},
	}
}

func activityStatistics(c *call, def engine.Definition) (any, error) {
	process, err := c.process(def.Key)
	if err != nil {
		return nil, err
	}
	loads, err := c.Query.Loads(c.ctx, c.actor, query.Eq("definition", def.Key))
	if err != nil {
		return nil, err
	}
	t, err := c.trouble("activityId", "processDefinitionId", def.Ref())
	var list []object
	for _, load := range loads {
		// Camunda counts only the innermost activities.
		if n := process.Nodes[load.Element]; n != nil && (!n.IsScope() && !n.IsBody() || load.Incidents > 0) {
			list = append(list, t.show("Activity", load.Element, load.Tokens))
		}
	}
	return list, err
}

func definitionStatistics(c *call) (any, error) {
	groups, err := c.Query.Instances.Group(c.ctx, c.actor, query.Open(), "definition")
	if err != nil {
		return nil, err
	}
	running := map[any]int64{}
	for _, g := range groups {
		running[g.Values[0]] = g.Count
	}
	t, err := c.trouble("processDefinitionId")
	all := stored(c.Query.Definitions,
		query.And(query.Eq("kind", engine.ProcessKind), query.Ne("id", standaloneProcess)), nil,
		func(p *params, def engine.Definition) (object, error) {
			def.Description, def.HistoryTTL = "", "" // Camunda leaves them out here
			shown, err := p.showProcess(def)
			return append(t.show("ProcessDefinition", def.Ref(), running[def.Key]), field{"definition", shown}), err
		})
	return rows(func(yield func(object) error) error { return all.each(c.by(), query.Search{}, yield) }), err
}
