package camunda7

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine"
	"github.com/potok/potok/internal/engine/catalog"
	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/value"
)

// openForm is the form of a task or a start event, with the variables that it sees.
type openForm struct {
	catalog.Form
	current value.Vars
}

// formAnswer answers a request about a form.
type formAnswer func(*call, openForm) (any, error)

// formOfTask returns the path's task and its form.
func (c *call) formOfTask(withVariables bool) (t core.Task, f openForm, err error) {
	if t, err = c.task(); err == nil {
		f.Form, err = c.Engine.TaskForm(c.ctx, t)
	}
	if err == nil && withVariables {
		f.current, err = scope{noun: "task", task: true}.read(c, t.Key, nil)
	}
	return t, f, err
}

func ofTask(answer formAnswer, withVariables bool) func(*call) (any, error) {
	return func(c *call) (any, error) {
		_, f, err := c.formOfTask(withVariables)
		if err != nil {
			return nil, err
		}
		return answer(c, f)
	}
}

func ofStart(answer formAnswer) func(*call, engine.Definition) (any, error) {
	return func(c *call, def engine.Definition) (any, error) {
		f, err := c.Engine.StartForm(c.ctx, def.Key)
		if err != nil {
			return nil, err
		}
		return answer(c, openForm{Form: f})
	}
}

func showFormRef(binding graph.Binding, name, version string) object {
	n, err := strconv.Atoi(version)
	names := map[graph.Binding]string{
		graph.SameDeployment: "deployment", graph.ByVersion: "version", graph.ByVersionTag: "versionTag",
	}
	return object{{"key", name}, {"binding", cmp.Or(names[binding], "latest")}, {"version", when(err == nil, n)}}
}

func formKey(_ *call, f openForm) (any, error) {
	var ref any
	if f.Ref != nil {
		ref = showFormRef(f.Ref.Binding, f.ID, f.Version)
	}
	return object{{"key", optional(f.Key)}, {"camundaFormRef", ref}, {"contextPath", nil}}, nil
}

// deployedForm returns the file that holds the form.
func deployedForm(_ *call, f openForm) (any, error) {
	switch file, _ := f.File(); {
	case f.Schema != nil:
		return content{mediaType: "application/json", data: f.Schema}, nil
	case f.Markup != nil && strings.HasPrefix(f.Key, "embedded:"):
		return content{mediaType: "application/xhtml+xml", data: f.Markup}, nil
	case f.Markup != nil:
		return content{mediaType: "application/json", data: f.Markup}, nil
	case f.Ref == nil && file == "":
		return nil, badRequest.say("There is neither a form reference nor a form key that names a deployed form.")
	}
	return nil, notFound.say("The form '%s' is not deployed", f.Key+f.ID)
}

func renderedForm(c *call, f openForm) (any, error) {
	if len(f.Fields) == 0 {
		return nil, notFound.say("There is no form to render, because the model gives no form fields")
	}
	markup, err := f.XHTML(f.current, c.Engine.Now())
	if err != nil {
		return nil, engineFailure.say("%v", err)
	}
	return content{mediaType: "application/xhtml+xml", data: markup}, nil
}

func formVariables(c *call, f openForm) (any, error) {
	vars, err := f.Camunda7Variables(f.current, c.Engine.Now())
	if err != nil {
		return nil, engineFailure.say("%v", err)
	}
	if names := c.r.URL.Query().Get("variableNames"); names != "" {
		wanted := strings.Split(names, ",")
		maps.DeleteFunc(vars, func(name string, _ value.Value) bool { return !slices.Contains(wanted, name) })
	}
	return showVariables(vars, c.option("deserializeValues", true)), nil
}

func submitStartForm(c *call, _ openForm) (any, error) {
	var body struct {
		BusinessKey text
		Variables   variables
	}
	if err := c.read(&body); err != nil {
		return nil, err
	}
	return start(c, &startRequest{BusinessKey: body.BusinessKey, Variables: body.Variables, submit: true})
}
