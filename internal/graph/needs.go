package graph

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"github.com/potok/potok/internal/lang/expr"
	"github.com/potok/potok/internal/lang/juel"
)

// JobType is work that a process needs a handler or worker for.
type JobType struct {
	Type     string // the source of its expression, if Dynamic
	Dynamic  bool
	Kind     JobKind
	Elements []string // the ids of the nodes and flows that create it, sorted
}

// Function is a function that the host must register for a process.
type Function struct {
	Name     string
	Elements []string // the ids of the nodes and flows that call it, sorted
	// StandsIn says that it takes the place of a script, and is no bean.
	StandsIn bool
}

// String returns the word for k in a list of job types.
func (k JobKind) String() string {
	return [...]string{
		WorkerJob: "worker", JavaJob: "java", ScriptJob: "script", ConnectorJob: "connector", UserTaskJob: "user task",
	}[k]
}

// JobTypes returns the jobs that p can create, sorted by type.
func (p *Process) JobTypes() []JobType {
	type key struct {
		name    string
		dynamic bool
		kind    JobKind
	}
	users := map[key][]string{}
	p.visit(func(id string, part any) {
		if job, ok := part.(*Job); ok && job.Type != nil {
			_, literal := job.Type.(expr.Constant)
			k := key{job.Type.Source(), !literal, job.Kind}
			users[k] = append(users[k], id)
		}
	})
	var types []JobType
	for k, ids := range users {
		types = append(types, JobType{k.name, k.dynamic, k.kind, distinct(ids)})
	}
	slices.SortFunc(types, func(a, b JobType) int {
		return cmp.Or(cmp.Compare(a.Type, b.Type), cmp.Compare(a.Kind, b.Kind), slices.Compare(a.Elements, b.Elements))
	})
	return types
}

// Functions returns the beans that p calls within a step, and the stand-ins for
// conditions and mappings that Potok cannot evaluate, sorted by name.
func (p *Process) Functions() []Function {
	users, scripts := map[string][]string{}, map[string]bool{}
	var note func(id string, part any)
	note = func(id string, part any) {
		switch part := part.(type) {
		case foreign:
			users[part.function], scripts[part.function] = append(users[part.function], id), true
		case composite:
			for _, inner := range part.parts {
				note(id, inner)
			}
		case expr.Program:
			for _, name := range juel.Beans(part) {
				users[name] = append(users[name], id)
			}
		}
	}
	p.visit(note)
	var functions []Function
	for _, name := range slices.Sorted(maps.Keys(users)) {
		functions = append(functions, Function{name, distinct(users[name]), scripts[name]})
	}
	return functions
}

func distinct(ids []string) []string {
	slices.Sort(ids)
	return slices.Compact(ids)
}

// visit calls found with every job and program of p, and the id of its element.
// It goes by reflection, so that no field added to the graph can be forgotten.
func (p *Process) visit(found func(id string, part any)) {
	visitParts(p.ID, reflect.ValueOf(p.Root).Elem(), found)
	for _, n := range p.Nodes {
		visitParts(n.activity().ID, reflect.ValueOf(n).Elem(), found)
	}
	for _, f := range p.Flows {
		visitParts(f.ID, reflect.ValueOf(f).Elem(), found)
	}
}

func visitParts(id string, v reflect.Value, found func(string, any)) {
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			if field := v.Field(i); field.CanInterface() {
				visitParts(id, field, found)
			}
		}
	case reflect.Slice:
		for i := range v.Len() {
			visitParts(id, v.Index(i), found)
		}
	case reflect.Interface, reflect.Pointer:
		if v.IsNil() {
			return
		}
		switch part := v.Interface().(type) {
		case *Node, *Flow, *Process:
		case expr.Program:
			found(id, part)
		default:
			found(id, part)
			visitParts(id, v.Elem(), found)
		}
	}
}
