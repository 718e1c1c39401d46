package potok

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/potok/potok/bpmn"
	"github.com/potok/potok/internal/graph"
)

// BPMN returns the process as a BPMN 2.0 document, with a diagram. Any error is
// a [bpmn.Problems] that lists every fault.
func (p *Process) BPMN() (*bpmn.Document, error) {
	if problems := p.faults(); len(problems) > 0 {
		return nil, problems
	}
	doc := export(p)
	_, problems := graph.Compile(p.id, doc.Bytes(), graph.Options{})
	if problems.Err() == nil {
		return doc, nil
	}
	for i := range problems {
		problems[i].Line = 0 // of a text that the author never saw
	}
	return nil, problems
}

// waits reports whether a token can rest at the step, so that an event can take it away.
func (s *Step) waits() bool {
	return slices.Contains([]string{"userTask", "serviceTask", "receiveTask", "callActivity", "intermediateCatchEvent"}, s.kind)
}

// faults finds those that the compiler could not put in the builder's terms.
func (p *Process) faults() (problems bpmn.Problems) {
	fail := func(s *Step, format string, args ...any) {
		problems = append(problems, bpmn.Problem{
			File: p.id, Severity: bpmn.Error, Code: "invalid", Element: elementID(s.name),
			Message: fmt.Sprintf("%q: ", s.name) + fmt.Sprintf(format, args...),
		})
	}
	if whole := (&Step{name: p.id}); p.id != elementID(p.id) {
		fail(whole, `this is not a valid process id; begin with a letter, and use only letters, digits, "_", "-" and "."`)
	} else if len(p.steps) == 0 {
		fail(whole, "the process has no steps")
	}
	steps, parallel := map[string]*Step{}, false
	for _, s := range p.steps {
		if steps[s.name] != nil || s.name == "" || s.name != strings.Join(strings.Fields(s.name), " ") {
			fail(s, "each step needs a name of its own, with no white space but single spaces between its words")
		}
		steps[s.name], parallel = s, parallel || s.kind == "parallelGateway"
	}
	for _, s := range slices.Concat(p.steps, p.messages) {
		names, message := slices.Clone(s.from), s.kind == ""
		for _, f := range s.flows {
			names = append(names, f.to)
		}
		for _, e := range s.escapes {
			names = append(names, e.to)
		}
		for _, name := range names {
			if steps[name] == nil {
				fail(s, "there is no step %q", name)
			}
		}
		switch {
		case message && parallel:
			fail(s, "OnMessage moves an instance from one place, so it cannot be used with Parallel")
		case message && len(s.flows) > 0:
			fail(s, "a message leads to one step, which OnMessage names")
		case !message && len(s.from) > 0:
			fail(s, "From is for OnMessage")
		case slices.ContainsFunc(s.from, func(name string) bool { return steps[name] != nil && !steps[name].waits() }):
			fail(s, "From can name only steps that wait")
		case !message && !s.waits() && len(s.escapes) > 0:
			fail(s, "only a step that waits can have Timeout or OnError")
		case s.kind == "parallelGateway" && slices.ContainsFunc(s.flows, func(f flow) bool { return f.condition != "" }):
			fail(s, "Parallel takes every flow, so it cannot have When")
		case s.attempts < 0 || s.attempts > 0 && s.kind != "serviceTask":
			fail(s, "Attempts is for a service task, and is at least 1")
		case s.duration < 0 || slices.ContainsFunc(s.escapes, func(e escape) bool { return e.after < 0 }):
			fail(s, "a duration cannot be negative")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.handlers)) {
		if s := steps[name]; s == nil || s.kind != "serviceTask" {
			fail(&Step{name: name}, "it has a handler, but is not a service task")
		}
	}
	return problems
}

var (
	notInID   = regexp.MustCompile(`[^\pL\p{Nd}_.-]+`)
	startOfID = regexp.MustCompile(`^[\pL_]`)
)

// elementID makes a name fit to be an XML id.
func elementID(name string) string {
	id := notInID.ReplaceAllString(name, "_")
	if !startOfID.MatchString(id) {
		return "_" + id
	}
	return id
}

// exporter writes a checked process. It keeps the parts apart until the end,
// because BPMN's schema fixes their order.
type exporter struct {
	process *Process
	doc     *bpmn.Document
	body    *bpmn.Element
	taken   map[string]bool   // ids
	ids     map[string]string // of steps, by name
	roots   map[[2]string]string
	drawing drawing
}

func export(p *Process) *bpmn.Document {
	x := &exporter{process: p, doc: bpmn.New(), taken: map[string]bool{p.id: true}, ids: map[string]string{}, roots: map[[2]string]string{}}
	x.doc.Declare("potok", bpmn.PotokNamespace)
	x.doc.Declare("xsi", schemaInstance)
	for _, s := range p.steps {
		x.ids[s.name] = x.newID(s.name)
	}
	x.doc.Root().SetAttr("id", x.newID(p.id+".definitions")).SetAttr("expressionLanguage", "https://www.omg.org/spec/DMN/20191111/FEEL/")
	x.body = add(x.doc.Root(), "process").SetAttr("id", p.id).SetAttr("name", cmp.Or(p.name, p.id)).SetAttr("isExecutable", "true")
	x.flow(x.node("startEvent", x.newID("start")), x.ids[p.steps[0].name])
	for i, s := range p.steps {
		e := x.step(s)
		var following string
		if i+1 < len(p.steps) {
			following = x.ids[p.steps[i+1].name]
		}
		x.leave(s, e, following)
	}
	x.drawing.write(x.doc, p.id, x.newID)
	return x.doc
}

const schemaInstance = "http://www.w3.org/2001/XMLSchema-instance"

func add(parent *bpmn.Element, name string) *bpmn.Element { return parent.Add(bpmn.Namespace, name) }

func addExpression(parent *bpmn.Element, name, text string) {
	add(parent, name).SetAttrNS(schemaInstance, "type", "bpmn:tFormalExpression").SetText(text)
}

func addTimer(event *bpmn.Element, d time.Duration) {
	text := "PT" + strconv.FormatFloat(d.Seconds(), 'f', -1, 64) + "S"
	if d > 0 && d%time.Hour == 0 {
		text = fmt.Sprintf("PT%dH", d/time.Hour)
	}
	addExpression(add(event, "timerEventDefinition"), "timeDuration", text)
}

func (x *exporter) newID(name string) string {
	id := elementID(name)
	for n := 2; x.taken[id]; n++ {
		id = elementID(name) + "_" + strconv.Itoa(n)
	}
	x.taken[id] = true
	return id
}

// root returns the id of a message, an error or a resource, which it declares once.
func (x *exporter) root(kind, name string) string {
	key := [2]string{kind, name}
	if x.roots[key] == "" {
		x.roots[key] = x.newID(kind + "." + name)
		e := add(x.doc.Root(), kind).SetAttr("id", x.roots[key]).SetAttr("name", name)
		if kind == "error" {
			e.SetAttr("errorCode", name)
		}
	}
	return x.roots[key]
}

func (x *exporter) node(kind, id string) *bpmn.Element {
	e := add(x.body, kind).SetAttr("id", id)
	x.drawing.nodes = append(x.drawing.nodes, e)
	return e
}

func (x *exporter) flow(from *bpmn.Element, to string) *bpmn.Element {
	id := from.Attr("id")
	e := add(x.body, "sequenceFlow").SetAttr("id", x.newID(id+"-"+to)).SetAttr("sourceRef", id).SetAttr("targetRef", to)
	x.drawing.flows = append(x.drawing.flows, e)
	return e
}

func (x *exporter) step(s *Step) *bpmn.Element {
	kind, escapes := s.kind, x.process.escapesOf(s)
	if kind == "intermediateCatchEvent" && len(escapes) > 0 {
		kind = "subProcess" // An event cannot have boundary events, so it gets a subprocess that can.
	}
	e := x.node(kind, x.ids[s.name]).SetAttr("name", s.name)
	switch kind {
	case "subProcess":
		addTimer(add(e, s.kind).SetAttr("id", x.newID(s.name+".sleep")).SetAttr("name", s.name), s.duration)
	case "userTask":
		for _, role := range s.roles {
			add(add(e, "potentialOwner"), "resourceRef").SetText(x.root("resource", role))
		}
	case "serviceTask":
		e.SetAttrNS(bpmn.PotokNamespace, "jobType", x.process.jobType(s.name))
		if s.attempts > 0 {
			e.SetAttrNS(bpmn.PotokNamespace, "retries", strconv.Itoa(s.attempts))
		}
	case "receiveTask":
		e.SetAttr("messageRef", x.root("message", s.name))
	case "intermediateCatchEvent":
		addTimer(e, s.duration)
	case "callActivity":
		e.SetAttr("calledElement", s.ref)
	case "businessRuleTask":
		e.SetAttrNS(bpmn.PotokNamespace, "decision", s.ref).SetAttrNS(bpmn.PotokNamespace, "resultVariable", s.name)
	}
	for _, escape := range escapes {
		x.boundary(e, escape)
	}
	return e
}

// escapesOf returns a step's own escapes, and those that OnMessage gives it.
func (p *Process) escapesOf(s *Step) []escape {
	escapes := slices.Clone(s.escapes)
	for _, m := range p.messages {
		if !s.waits() || s.kind == "receiveTask" && s.name == m.name || len(m.from) > 0 && !slices.Contains(m.from, s.name) {
			continue
		}
		for _, e := range m.escapes {
			// A task that a timeout leads to must not time out to itself.
			if e.to != s.name || e.definition != "timerEventDefinition" {
				escapes = append(escapes, e)
			}
		}
	}
	return escapes
}

func (x *exporter) boundary(task *bpmn.Element, e escape) {
	kind := strings.TrimSuffix(e.definition, "EventDefinition")
	event := x.node("boundaryEvent", x.newID(task.Attr("id")+"."+cmp.Or(e.name, kind))).SetAttr("attachedToRef", task.Attr("id"))
	switch {
	case kind == "timer":
		addTimer(event, e.after)
	case kind == "error" && e.name == "":
		add(event, e.definition)
	default:
		add(event, e.definition).SetAttr(kind+"Ref", x.root(kind, e.name))
	}
	x.flow(event, x.ids[e.to])
}

// leave writes the flows out of a step. Following is the id of the step listed after it, or "".
func (x *exporter) leave(s *Step, from *bpmn.Element, following string) {
	if s.kind == "endEvent" {
		return
	}
	var conditional, plain []flow
	for _, f := range s.flows {
		if f.to = x.ids[f.to]; f.condition != "" {
			conditional = append(conditional, f)
		} else {
			plain = append(plain, f)
		}
	}
	if len(plain) == 0 {
		if following == "" {
			following = x.node("endEvent", x.newID("end")).Attr("id")
		}
		plain = []flow{{to: following}}
	}
	if len(conditional)+len(plain) > 1 && s.kind != "parallelGateway" {
		gateway := x.node("exclusiveGateway", x.newID(from.Attr("id")+".choice"))
		x.flow(from, gateway.Attr("id"))
		from = gateway
	}
	for _, f := range conditional {
		addExpression(x.flow(from, f.to), "conditionExpression", f.condition)
	}
	for i, f := range plain {
		e := x.flow(from, f.to)
		switch {
		case from.Name() != "exclusiveGateway":
		case i == 0:
			from.SetAttr("default", e.Attr("id"))
		default:
			addExpression(e, "conditionExpression", "false /* taken only when chosen by name */")
		}
	}
}
