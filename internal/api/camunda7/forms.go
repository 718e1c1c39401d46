package camunda7

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/expr"
	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/query"
	"github.com/potok/potok/internal/store"
	"github.com/potok/potok/internal/value"
)

// form is the form of a task or a start event, with its expressions evaluated.
type form struct {
	*graph.Form
	process          *core.Definition
	key, id, version string
	env              expr.Static
}

func formOf(n *graph.Node) *graph.Form {
	if n == nil || n.Form == nil {
		return &graph.Form{}
	}
	return n.Form
}

func (c *call) taskForm(t core.Task) (*graph.Form, *core.Definition, error) {
	process, err := c.processOrNone(t.Definition)
	return formOf(process.Nodes[t.Element]), process, err
}

// formOfTask returns the path's task and its form, which sees the task's variables if asked to.
func (c *call) formOfTask(withVariables bool) (t core.Task, f form, err error) {
	if t, err = c.task(); err == nil {
		f = form{key: t.FormKey, id: t.FormID, version: t.FormVersion, env: expr.Static{Time: c.now()}}
		f.Form, f.process, err = c.taskForm(t)
	}
	if err == nil && withVariables {
		f.env.Vars, err = scope{noun: "task", task: true}.read(c, t.Key, nil)
	}
	return t, f, err
}

func (c *call) formOfStart(def store.Definition) (f form, err error) {
	if f.process, err = c.process(def.Key); err != nil {
		return f, err
	}
	f.Form, f.env.Time = &graph.Form{}, c.now()
	if starts := f.process.Root.Starts; len(starts) > 0 {
		f.Form = formOf(starts[0])
	}
	if f.Key != nil {
		f.key = f.Key.Source()
	}
	if f.Ref != nil {
		f.id, _ = literal(f.Ref.ID)
		f.version, _ = literal(f.Ref.Version)
	}
	return f, nil
}

func showFormRef(binding graph.Binding, name, version string) object {
	n, err := strconv.Atoi(version)
	names := map[graph.Binding]string{graph.SameDeployment: "deployment", graph.ByVersion: "version", graph.ByVersionTag: "versionTag"}
	return object{{"key", name}, {"binding", cmp.Or(names[binding], "latest")}, {"version", when(err == nil, n)}}
}

func (f form) show() object {
	var ref any
	if f.Form != nil && f.Ref != nil {
		ref = showFormRef(f.Ref.Binding, f.id, f.version)
	}
	return object{{"key", optional(f.key)}, {"camundaFormRef", ref}, {"contextPath", nil}}
}

func taskFormKey(c *call) (any, error) {
	_, f, err := c.formOfTask(false)
	return f.show(), err
}

func startForm(c *call, def store.Definition) (any, error) {
	f, err := c.formOfStart(def)
	return f.show(), err
}

// deployed returns the file that holds the form.
func (f form) deployed(c *call) (any, error) {
	var key int64
	var err error
	switch _, name, inDeployment := strings.Cut(f.key, "deployment:"); {
	case f.Schema != "":
		return content{mediaType: "application/json", data: []byte(f.Schema)}, nil
	case f.Ref != nil:
		var def store.Definition
		def, err = c.resolve(store.Form, f.process, f.Ref.Binding, f.id, f.version)
		key = def.Resource
	case inDeployment:
		var file store.Resource
		file, err = c.Query.Resources.First(c.ctx, c.actor, query.And(query.Eq("deployment", f.process.Deployment), query.Eq("name", name)))
		key = file.Key
	default:
		return nil, badRequest.say("There is neither a form reference nor a form key that names a deployed form.")
	}
	if errors.Is(err, core.ErrNotFound) {
		return nil, notFound.say("The form '%s' is not deployed", f.key+f.id)
	} else if err != nil {
		return nil, err
	}
	file, err := c.Query.Resource(c.ctx, c.actor, key)
	mediaType := "application/json"
	if strings.HasPrefix(f.key, "embedded:") {
		mediaType = "application/xhtml+xml"
	}
	return content{mediaType: mediaType, data: file.Data}, err
}

func deployedTaskForm(c *call) (any, error) {
	_, f, err := c.formOfTask(false)
	if err != nil {
		return nil, err
	}
	return f.deployed(c)
}

func deployedStartForm(c *call, def store.Definition) (any, error) {
	f, err := c.formOfStart(def)
	if err != nil {
		return nil, err
	}
	return f.deployed(c)
}

func taskFormVariables(c *call) (any, error) {
	_, f, err := c.formOfTask(true)
	if err != nil {
		return nil, err
	}
	return f.variables(c)
}

func startFormVariables(c *call, def store.Definition) (any, error) {
	f, err := c.formOfStart(def)
	if err != nil {
		return nil, err
	}
	return f.variables(c)
}

// variables returns what a form shows: its fields with their defaults, and the other variables.
func (f form) variables(c *call) (any, error) {
	vars := value.Vars{}
	maps.Copy(vars, f.env.Vars)
	for _, field := range f.Fields {
		v, err := f.valueOf(field, vars)
		if err != nil {
			return nil, engineFailure.say("form field '%s': %v", field.ID, err)
		}
		if vars[field.ID] = v; field.Type == "date" { // it is shown as it is typed
			at, err := time.Parse(time.RFC3339, v.String())
			if vars[field.ID] = value.Text(""); err == nil {
				vars[field.ID] = value.Text(at.Format(goLayout(field.DatePattern)))
			}
		}
	}
	if names := c.r.URL.Query().Get("variableNames"); names != "" {
		wanted := strings.Split(names, ",")
		maps.DeleteFunc(vars, func(name string, _ value.Value) bool { return !slices.Contains(wanted, name) })
	}
	return showVariables(vars, c.option("deserializeValues", true)), nil
}

var patternLetters = strings.NewReplacer("yyyy", "2006", "yy", "06", "MMM", "Jan", "MM", "01", "M", "1", "dd", "02", "d", "2",
	"HH", "15", "hh", "03", "mm", "04", "ss", "05", "SSS", "000", "Z", "-0700", "'", "")

func goLayout(pattern string) string { return patternLetters.Replace(cmp.Or(pattern, "dd/MM/yyyy")) }

// valueOf returns a field's value among vars, or else its default, in the field's type.
func (f form) valueOf(field graph.FormField, vars value.Vars) (v value.Value, err error) {
	v, given := vars[field.ID]
	if !given && field.Default != nil {
		if v, err = field.Default.Eval(f.env); err != nil {
			return v, err
		}
	}
	switch field.Type {
	case "long":
		return typedValue{}.as(value.Long, v)
	case "boolean":
		if v.IsNull() {
			return value.Value{Type: value.Boolean}, nil
		}
		return value.Bool(strings.EqualFold(v.String(), "true")), nil
	case "date":
		if v.String() == "" {
			return value.Value{Type: value.Date}, nil
		} else if v.Type == value.Date {
			return v, nil
		}
		at, err := time.Parse(goLayout(field.DatePattern), v.String())
		if err != nil {
			return v, fmt.Errorf("'%.100s' is not a date of the form %s", v, cmp.Or(field.DatePattern, "dd/MM/yyyy"))
		}
		return value.Time(at), nil
	case "enum":
		if !v.IsNull() && !slices.ContainsFunc(field.Values, func(o graph.FormOption) bool { return o.ID == v.String() }) {
			return v, fmt.Errorf("'%.100s' is not one of its values", v)
		}
		fallthrough
	case "string":
		return typedValue{}.as(value.String, v)
	}
	return v, nil
}

// violated returns the first constraint of a field that a submitted value breaks, or "".
func (f form) violated(field graph.FormField, v value.Value, given bool) string {
	for _, name := range slices.Sorted(maps.Keys(field.Constraints)) {
		limit, err := strconv.ParseFloat(field.Constraints[name], 64)
		n, _ := strconv.ParseFloat(v.String(), 64)
		if strings.HasSuffix(name, "length") {
			n = float64(utf8.RuneCountInString(v.String()))
		}
		bounded := err == nil && !v.IsNull()
		switch {
		case name == "required" && v.String() == "" && (given || f.env.Vars[field.ID].IsNull()), name == "readonly" && given,
			bounded && (name == "min" || name == "max") && !v.IsNumber():
			return name
		case bounded && strings.HasPrefix(name, "min") && n < limit, bounded && (name == "max" && n >= limit || name == "maxlength" && n > limit):
			return name + "(" + field.Constraints[name] + ")"
		}
	}
	return ""
}

// submit checks submitted variables, converts them to the fields' types and adds the defaults.
func (f form) submit(submitted variables) (variables, error) {
	vars := value.Vars{}
	maps.Copy(vars, submitted)
	for _, field := range f.Fields {
		sent, given := vars[field.ID]
		if constraint := f.violated(field, sent, given); constraint != "" {
			return nil, restFailure.say("Invalid value submitted for form field '%s': validation of %s failed.", field.ID, constraint)
		}
		if _, exists := f.env.Vars[field.ID]; !given && (exists || field.Default == nil) {
			continue
		}
		v, err := f.valueOf(field, vars)
		if err != nil {
			return nil, restFailure.say("Invalid value submitted for form field '%s': %v", field.ID, err)
		}
		vars[field.ID] = v
	}
	return variables(vars), nil
}

func submitTaskForm(c *call, body *completeRequest) (any, error) {
	t, f, err := c.formOfTask(true)
	if err == nil {
		body.Variables, err = f.submit(body.Variables)
	}
	switch {
	case err != nil:
		return nil, err
	case t.Delegation == "pending":
		return resolveTask(c, body)
	}
	return completeTask(c, body)
}

func submitStartForm(c *call, def store.Definition) (any, error) {
	var body struct {
		BusinessKey text
		Variables   variables
	}
	f, err := c.formOfStart(def)
	if err == nil {
		err = c.read(&body)
	}
	if err == nil {
		body.Variables, err = f.submit(body.Variables)
	}
	if err != nil {
		return nil, err
	}
	for _, field := range f.Fields {
		if v, given := body.Variables[field.ID]; given && field.BusinessKey {
			body.BusinessKey = text(v.String())
			delete(body.Variables, field.ID)
		}
	}
	return start(c, &startRequest{BusinessKey: body.BusinessKey, Variables: body.Variables})
}
