package application

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/potok/potok/internal/api/camunda7"
	"github.com/potok/potok/internal/lang/expr"
	"github.com/potok/potok/internal/value"
)

// maxPreview is the size in bytes of the values that come with a scope. The code asks for the others.
const maxPreview = 32 << 10

// description is an execution or a task as Java code first sees it.
type description struct {
	Number int `json:"number"`
	// ID and ParentID are executions, and Token and ParentToken activity instances.
	ID          string `json:"id"`
	ParentID    string `json:"parentId,omitempty"`
	Token       string `json:"token"`
	ParentToken string `json:"parentToken,omitempty"`
	Instance    string `json:"instance"`
	Deployment  string `json:"deployment"`
	Definition  string `json:"definition,omitempty"`
	Tenant      string `json:"tenant,omitempty"`
	BusinessKey string `json:"businessKey,omitempty"`
	Element     string `json:"element,omitempty"`
	ElementName string `json:"elementName,omitempty"`
	ElementType string `json:"elementType,omitempty"`
	Flow        string `json:"flow,omitempty"`
	Event       string `json:"event,omitempty"`
	Cancelled   bool   `json:"cancelled,string,omitempty"`
	// Variables has null for those whose values are left out.
	Variables map[string]*camunda7.Variable `json:"variables"`
	Task      map[string]any                `json:"task,omitempty"`
}

var taskAttributes = []string{
	"id", "name", "description", "assignee", "owner", "priority", "dueDate", "followUpDate", "createTime",
	"lastUpdated", "deleteReason", "candidateUsers", "candidateGroups",
}

// operation is a question about a scope, or a change to it.
type operation struct {
	Operation string
	Scope     int
	Name      string
	Value     camunda7.Variable
	Local     bool
}

// open numbers a scope, and describes it.
func (s *session) open(scope expr.Scope) description {
	s.scopes = append(s.scopes, scope)
	return describe(scope, len(s.scopes)-1)
}

func describe(scope expr.Scope, number int) description {
	c := scope.Context()
	d := description{
		Number: number, Token: idOf(c.Key), ParentToken: idOf(cmp.Or(c.Parent, c.Instance)),
		Instance: idOf(c.Instance), Deployment: idOf(c.Deployment),
		Definition: c.DefinitionID, Tenant: c.Tenant, BusinessKey: c.BusinessKey, Element: c.Element,
		ElementName: c.ElementName,
		Flow:        c.Flow, Event: c.Event, Cancelled: c.Cancelled, Variables: preview(scope, false),
	}
	own, parent := scope.ExecutionKeys()
	if d.ID = idOf(own); parent != 0 {
		d.ParentID = idOf(parent)
	}
	d.ElementType = scope.ElementType()
	if task := scope.Task(); task != nil {
		d.Task = map[string]any{}
		for _, name := range taskAttributes {
			v := task.Attribute(name)
			if d.Task[name] = v; v.Type == value.Date {
				d.Task[name] = strings.TrimSuffix(v.String(), "Z") + "+0000"
			}
		}
	}
	return d
}

func idOf(key int64) string { return strconv.FormatInt(key, 10) }

// showOldIDs lets Java code see an imported instance, with its task and its definition, under the ids that it has
// stored.
func (s *session) showOldIDs(ctx context.Context, scopes []description) error {
	for i := range scopes {
		d := &scopes[i]
		task, isTask := d.Task["id"].(value.Value)
		taskID := task.String()
		ids := []*string{&d.ID, &d.ParentID, &d.Token, &d.ParentToken, &d.Instance, &d.Deployment, &d.Definition,
			&taskID}
		if err := s.service.OldIDs(ctx, ids); err != nil {
			return err
		}
		if isTask {
			d.Task["id"] = value.Text(taskID)
		}
	}
	return nil
}

// describeVariables stands in for a scope outside a step. It cannot be changed.
func describeVariables(vars value.Vars, c expr.Context) description {
	d := description{
		Number: -1, ID: idOf(c.Key), Token: idOf(c.Key), Instance: idOf(c.Instance), Deployment: idOf(c.Deployment),
		Definition: c.DefinitionID, Tenant: c.Tenant, BusinessKey: c.BusinessKey, Element: c.Element,
		Variables: map[string]*camunda7.Variable{},
	}
	for name, v := range vars {
		d.Variables[name] = &camunda7.Variable{Value: v}
	}
	return d
}

func preview(scope expr.Scope, local bool) map[string]*camunda7.Variable {
	shown, size := map[string]*camunda7.Variable{}, 0
	for name, v := range scope.Preview(local) {
		if shown[name] = nil; v != nil && size+len(v.JSON) <= maxPreview {
			shown[name], size = &camunda7.Variable{Value: *v}, size+len(v.JSON)
		}
	}
	return shown
}

var errNoScope = errors.New("there is no execution here whose variables could be used")

func (s *session) write(op operation) error {
	if op.Scope < 0 || op.Scope >= len(s.scopes) {
		return errNoScope
	}
	switch scope := s.scopes[op.Scope]; {
	case op.Operation == "set":
		return scope.Set(op.Name, op.Value.Value, op.Local)
	case op.Operation == "remove":
		scope.Remove(op.Name, op.Local)
	case op.Operation == "businessKey":
		scope.SetBusinessKey(op.Name)
	case op.Operation == "attribute" && scope.Task() != nil:
		return scope.Task().SetAttribute(op.Name, op.Value.Value)
	default:
		return fmt.Errorf("there is no change %.50q", op.Operation)
	}
	return nil
}

func (s *session) answer(op operation) *outbound {
	out := &outbound{Type: "answer"}
	if op.Scope < 0 || op.Scope >= len(s.scopes) {
		out.Error = errNoScope.Error()
		return out
	}
	var related expr.Execution
	switch scope := s.scopes[op.Scope]; op.Operation {
	case "describe":
		out.Scopes = []description{describe(scope, op.Scope)}
	case "locals":
		out.Variables = preview(scope, true)
	case "get":
		v, _ := scope.Get(op.Name)
		out.Value = &camunda7.Variable{Value: v}
	case "execution":
		related = scope.WithoutTask()
	case "instance":
		related = scope.Instance()
	case "caller":
		related = scope.Caller()
	case "enclosing":
		related = scope.Enclosing(op.Name)
	default:
		out.Error = fmt.Sprintf("there is no question %.50q", op.Operation)
	}
	if scope, ok := related.(expr.Scope); ok {
		out.Scopes = []description{s.open(scope)}
	}
	return out
}
