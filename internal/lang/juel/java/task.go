package java

import "slices"

// Task is Camunda 7's DelegateTask, over the Session's environment.
type Task struct{}

func (c call) attribute(name string) any { return c.Decode(c.execution().Task().Attribute(name)) }

func (c call) setAttribute(name string, x any) any {
	must(c.execution().Task().SetAttribute(name, c.Encode(x)))
	return nil
}

// candidates returns the task's candidates of a kind: "User" or "Group".
func (c call) candidates(kind string) []any {
	if all := c.attribute("candidate" + kind + "s"); all != nil {
		return Items(all)
	}
	return nil
}

func (c call) changeCandidates(kind string, add bool, names ...any) any {
	all := c.candidates(kind)
	for _, x := range names {
		c.Spend(len(all))
		x := any(c.Text(x))
		if !add {
			all = slices.DeleteFunc(all, func(y any) bool { return c.Equals(x, y) })
		} else if !slices.Contains(all, x) {
			all = append(all, x)
		}
	}
	return c.setAttribute("candidate"+kind+"s", &List{Items: all})
}

func (c call) changeLink(kind string, add bool) any {
	if c.text(1) != "candidate" {
		Failf("%s(): a task keeps only links of the type \"candidate\", not %.40q; use a variable", c.name, c.text(1))
	}
	return c.changeCandidates(kind, add, c.args[0])
}

// identityLinks returns the candidates as Camunda 7's IdentityLink objects.
func (c call) identityLinks() *List {
	links := &List{}
	for _, name := range c.candidates("User") {
		links.Items = append(links.Items, mapOf("type", "candidate", "userId", name, "groupId", nil))
	}
	for _, name := range c.candidates("Group") {
		links.Items = append(links.Items, mapOf("type", "candidate", "userId", nil, "groupId", name))
	}
	for _, link := range links.Items {
		c.Put(link.(*Map), "taskId", c.attribute("id"))
	}
	return links
}

var taskMethods = func() methods[Task] {
	m := methods[Task]{
		"getExecution/0":        func(call, Task) any { return Execution{} },
		"getExecutionId/0":      func(c call, _ Task) any { return id(c.context().Key) },
		"getVariableScopeKey/0": func(call, Task) any { return "task" },
		"getCandidates/0":       func(c call, _ Task) any { return c.identityLinks() },
		"getDeleteReason/0": func(c call, _ Task) any {
			if c.context().Event == "delete" {
				return "deleted"
			}
			return nil
		},
	}
	// No task belongs to a CMMN case.
	for _, name := range []string{"CaseInstanceId", "CaseDefinitionId", "CaseExecutionId", "CaseExecution"} {
		m["get"+name+"/0"] = func(call, Task) any { return nil }
	}
	writable := []string{"name", "description", "assignee", "owner", "priority", "dueDate", "followUpDate"}
	for _, name := range writable {
		m["set"+title(name)+"/1"] = func(c call, _ Task) any { return c.setAttribute(name, c.args[0]) }
	}
	for _, name := range append(writable, "id", "createTime", "taskDefinitionKey", "candidateUsers",
		"candidateGroups") {
		m["get"+title(name)+"/0"] = func(c call, _ Task) any { return c.attribute(name) }
	}
	for _, kind := range []string{"User", "Group"} {
		m["addCandidate"+kind+"/1"] = func(c call, _ Task) any { return c.changeCandidates(kind, true, c.args[0]) }
		m["deleteCandidate"+kind+"/1"] = func(c call, _ Task) any { return c.changeCandidates(kind, false, c.args[0]) }
		m["add"+kind+"IdentityLink/2"] = func(c call, _ Task) any { return c.changeLink(kind, true) }
		m["delete"+kind+"IdentityLink/2"] = func(c call, _ Task) any { return c.changeLink(kind, false) }
		m["addCandidate"+kind+"s/1"] = func(c call, _ Task) any {
			return c.changeCandidates(kind, true, Items(c.args[0])...)
		}
	}
	return m
}()
