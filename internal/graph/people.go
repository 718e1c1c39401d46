package graph

import (
	"cmp"
	"strings"

	"github.com/potok/potok/bpmn"
	"github.com/potok/potok/internal/lang/expr"
	"github.com/potok/potok/internal/value"
)

// people reads the assignee and candidates that every dialect has as attributes.
func (c *compiler) people(e *element, space string, t *TaskSpec) {
	c.assign(e, t, c.attribute(e, space, "assignee"))
	for _, name := range c.candidates(c.ext(e, space, "candidateUsers")) {
		t.CandidateUsers = append(t.CandidateUsers, c.value(e, "candidate users", name))
	}
	for _, name := range c.candidates(c.ext(e, space, "candidateGroups")) {
		t.CandidateGroups = append(t.CandidateGroups, c.value(e, "candidate groups", name))
	}
}

func (c *compiler) candidates(list string) []string {
	if c.dialect != Camunda7 && strings.HasPrefix(list, "=") {
		return []string{list}
	}
	return splitList(list)
}

func (c *compiler) assign(e *element, t *TaskSpec, assignee expr.Program) {
	if assignee == nil {
		return
	}
	if t.Assignee != nil {
		c.fail(e, codeDuplicate, "it has two assignees, %q and %q; keep one, or make them candidates",
			t.Assignee.Source(), assignee.Source())
	}
	t.Assignee = assignee
}

// performers reads BPMN's own assignments. A name is a group unless written "user(name)".
func (c *compiler) performers(e *element, t *TaskSpec) {
	for _, role := range e.Children {
		assignee := role.Is(bpmn.Namespace, "humanPerformer")
		if !assignee && !role.Is(bpmn.Namespace, "potentialOwner") &&
			(c.dialect != Standard || !role.Is(bpmn.Namespace, "performer")) {
			continue
		}
		assignment := c.child(c.use(role), "resourceAssignmentExpression")
		names := text(cmp.Or(c.child(assignment, "formalExpression"), c.child(assignment, "expression")))
		if assignee {
			c.assign(role, t, c.value(role, "performer", names))
		} else {
			c.potentialOwners(role, t, names)
		}
		if c.dialect != Standard {
			continue
		}
		id := localName(role, text(c.child(role, "resourceRef")))
		if name := cmp.Or(attr(c.ids[id], "name"), id); name != "" {
			t.CandidateGroups = append(t.CandidateGroups, group(name))
		}
	}
}

func (c *compiler) potentialOwners(e *element, t *TaskSpec, names string) {
	for _, name := range c.candidates(names) {
		list := &t.CandidateGroups
		if kind, inner, ok := strings.Cut(name, "("); ok && (kind == "user" || kind == "group") {
			if name = strings.TrimSpace(strings.TrimSuffix(inner, ")")); kind == "user" {
				list = &t.CandidateUsers
			}
		}
		if p := c.value(e, "potential owner", name); p != nil {
			*list = append(*list, p)
		}
	}
}

// group is one candidate group, even if its name has a comma.
func group(name string) expr.Program {
	if strings.Contains(name, ",") {
		return expr.Constant{Value: value.List([]value.Value{value.Text(name)})}
	}
	return expr.Literal(name)
}
