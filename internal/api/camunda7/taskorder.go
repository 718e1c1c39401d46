package camunda7

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine/query"
	"github.com/potok/potok/internal/value"
)

// resortedTasks is the search of tasks for the orders that no column has. It reads every match.
func (d *door) resortedTasks() *listing {
	return &listing{
		sources:      []source{stored(d.Query.Tasks, query.Open(), openTaskFilters, showSortableTask)},
		unsupported:  taskExpressions,
		sortsReplies: true, sorts: map[string]string{
			"instanceId": "processInstanceId", "dueDate": "due", "followUpDate": "followUp",
			"executionId": "executionId", "assignee": "assignee", "created": "created", "lastUpdated": "lastUpdated",
			"description": "description", "id": hidden + "key", "name": "name", "priority": "priority",
			"tenantId": "tenantId", "caseInstanceId": "caseInstanceId", "caseExecutionId": "caseExecutionId",
			"nameCaseInsensitive": hidden + "name", "processVariable": hidden + "processVariable",
			"executionVariable": hidden + "executionVariable", "taskVariable": hidden + "taskVariable",
		},
	}
}

// showSortableTask adds to a task's reply what it is to be sorted by.
func showSortableTask(p *params, t core.Task) (object, error) {
	o, err := showTask(p, t)
	if err != nil {
		return nil, err
	}
	o = append(o, field{hidden + "key", id(t.Key)}, field{hidden + "name", strings.ToLower(t.Name)})
	scopes := map[string]int64{"processVariable": t.Instance, "executionVariable": t.Token, "taskVariable": t.Key}
	for _, s := range p.sortings() {
		if scopes[s.SortBy] == 0 {
			continue
		}
		if s.Parameters.Variable == "" || s.Parameters.Type == "" {
			return nil, badRequest.say("Sorting by '%s' needs the parameters 'variable' and 'type'", s.SortBy)
		}
		var key sortKey
		err := p.within(t.Key, func(tree *core.Tree) error {
			found, err := tree.Variables(scopes[s.SortBy], true, []string{s.Parameters.Variable})
			if key = (sortKey{}); len(found) > 0 {
				key = sortKeyOf(found[0].Value, s.Parameters.Type)
			}
			return err
		})
		if unlessMissing(err) != nil { // the task may have ended meanwhile
			return nil, err
		}
		o = append(o, field{s.field(hidden + s.SortBy), key})
	}
	return o, nil
}

// sortKey is the place of a variable in an order. A variable that is missing, null or of another type comes first.
type sortKey struct {
	present int
	number  float64
	text    string
}

func sortKeyOf(v value.Value, kind string) sortKey {
	if v.IsNull() || !strings.EqualFold(string(typeOf(v)), kind) {
		return sortKey{}
	}
	if v.IsNumber() {
		n, _ := strconv.ParseFloat(string(v.JSON), 64) // one that is too large is infinite
		return sortKey{present: 1, number: n}
	}
	return sortKey{present: 1, text: strings.ToLower(v.String())}
}

func (k sortKey) compare(other sortKey) int {
	return cmp.Or(k.present-other.present, cmp.Compare(k.number, other.number), cmp.Compare(k.text, other.text))
}
