package potok

import (
	"cmp"
	"fmt"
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

// exporter writes a checked process.
type exporter struct {
	process *Process
	doc     *bpmn.Document
	taken   map[string]bool   // ids
	ids     map[string]string // of steps, by name
	roots   map[[2]string]string
	undoes  bool
	// body is the process or subprocess that is being written, and drawing its diagram.
	body     *bpmn.Element
	drawing  *drawing
	drawings []*drawing
}

func export(p *Process) *bpmn.Document {
	x := &exporter{process: p, doc: bpmn.New(), taken: map[string]bool{
		p.id: true,
	}, ids: map[string]string{}, roots: map[[2]string]string{}}
	x.doc.Declare("potok", bpmn.PotokNamespace)
	x.doc.Declare("xsi", schemaInstance)
	for _, s := range p.steps {
		x.ids[s.name], x.undoes = x.newID(s.name), x.undoes || s.undo != nil
	}
	x.doc.Root().SetAttr("id", x.newID(p.id+".definitions")).SetAttr("expressionLanguage",
		"https://www.omg.org/spec/DMN/20191111/FEEL/")
	process := add(x.doc.Root(), "process").SetAttr("id", p.id).SetAttr("name", cmp.Or(p.name, p.id)).
		SetAttr("isExecutable", "true")
	x.inside(process, func() {
		x.steps(x.starts(), p.linked())
		if x.undoes {
			x.undoOnFailure()
		}
	})
	for _, d := range x.drawings {
		d.write(x.doc, x.newID)
	}
	return x.doc
}

// inside has write fill a process or a subprocess, which gets a diagram of its own.
func (x *exporter) inside(scope *bpmn.Element, write func()) {
	body, outer := x.body, x.drawing
	x.body, x.drawing = scope, &drawing{of: scope.Attr("id")}
	x.drawings = append(x.drawings, x.drawing)
	write()
	// BPMN's schema has associations after all else.
	for i, undo := range x.drawing.undoes {
		from, to := undo.boundary.Attr("id"), undo.task.Attr("id")
		x.drawing.undoes[i].association = add(scope, "association").SetAttr("id", x.newID(from+"-"+to)).
			SetAttr("associationDirection", "One").SetAttr("sourceRef", from).SetAttr("targetRef", to)
	}
	x.body, x.drawing = body, outer
}

// starts writes the start events, and returns the node from which the first step follows.
func (x *exporter) starts() *bpmn.Element {
	starts := []*bpmn.Element{x.node("startEvent", x.newID("start"))}
	if len(x.process.schedules) == 0 {
		return starts[0]
	}
	for _, when := range x.process.schedules {
		start := x.node("startEvent", x.newID("schedule")).SetAttr("name", when)
		addExpression(add(start, "timerEventDefinition"), "timeCycle", when)
		starts = append(starts, start)
	}
	merge := x.node("exclusiveGateway", x.newID("started"))
	for _, start := range starts {
		x.flow(start, merge.Attr("id"))
	}
	return merge
}

// undoOnFailure writes the event subprocess that compensates all, and then fails with the same error.
func (x *exporter) undoOnFailure() {
	scope := x.node("subProcess", x.newID("undo")).SetAttr("name", "Undo").SetAttr("triggeredByEvent", "true")
	x.inside(scope, func() {
		start := x.node("startEvent", x.newID("undo.start"))
		extend(add(start, "errorEventDefinition"), "causeVariable", causeVariable, "catchExhausted", "true")
		compensate := x.node("intermediateThrowEvent", x.newID("undo.all"))
		add(compensate, "compensateEventDefinition")
		end := extend(x.node("endEvent", x.newID("undo.end")), "fails", "true")
		extend(add(end, "errorEventDefinition").SetAttr("errorRef", x.root("error", "="+causeVariable+".code")),
			"errorMessage", "="+causeVariable+".message")
		x.flow(start, compensate.Attr("id"))
		x.flow(compensate, end.Attr("id"))
	})
}

// extend sets attributes of Potok's own, given as names and values.
func extend(e *bpmn.Element, pairs ...string) *bpmn.Element {
	for pair := range slices.Chunk(pairs, 2) {
		e.SetAttrNS(bpmn.PotokNamespace, pair[0], pair[1])
	}
	return e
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

// steps writes the steps of the scope that is open. The first follows from.
func (x *exporter) steps(from *bpmn.Element, steps []*Step) {
	entries := map[string]string{} // the ids that flows lead to, by name
	for _, s := range steps {
		if x.ids[s.name] == "" {
			x.ids[s.name] = x.newID(s.name)
		}
		if entries[s.name] = x.ids[s.name]; s.kind == "endEvent" && s.then != nil {
			entries[s.name] = x.newID(s.name + thenSuffix)
		}
	}
	x.flow(from, entries[steps[0].name])
	for _, s := range steps {
		if s.kind == "endEvent" && s.then != nil {
			x.flow(x.task(entries[s.name], s.name, s.name+thenSuffix), x.ids[s.name])
		}
		e := x.step(s)
		for _, escape := range s.escapes {
			x.flow(x.boundary(e, escape), entries[escape.to])
		}
		if s.undo != nil {
			x.compensation(s, e)
		}
		if s.kind == "userTask" && s.then != nil {
			then := extend(x.task(x.newID(s.name+thenSuffix), "After "+s.name, s.name+thenSuffix), "followsUp", "true")
			x.flow(e, then.Attr("id"))
			e = then
		}
		x.leave(s, e, entries)
	}
}

func (x *exporter) task(id, name, job string) *bpmn.Element {
	return extend(x.node("serviceTask", id).SetAttr("name", name), "jobType", x.process.jobType(job))
}

func (x *exporter) step(s *Step) *bpmn.Element {
	if s.kind == "intermediateCatchEvent" && len(s.escapes) > 0 {
		// An event cannot have boundary events, so it gets a subprocess that can.
		e := x.node("subProcess", x.ids[s.name]).SetAttr("name", s.name)
		addTimer(add(e, s.kind).SetAttr("id", x.newID(s.name+".sleep")).SetAttr("name", s.name), s.duration)
		return e
	}
	e := x.node(s.kind, x.ids[s.name]).SetAttr("name", cmp.Or(s.label, s.name))
	var list, results string
	if s.each != nil {
		list, results = x.property(e, s.each.list), x.property(e, s.each.results)
	}
	switch s.kind {
	case "subProcess":
		if x.undoes {
			extend(e, "compensateUnfinished", "true")
		}
		x.inside(e, func() { x.steps(x.node("startEvent", x.newID(e.Attr("id")+".start")), s.inner) })
	case "userTask":
		for _, role := range s.roles {
			add(add(e, "potentialOwner"), "resourceRef").SetText(x.root("resource", role))
		}
	case "serviceTask":
		if extend(e, "jobType", x.process.jobType(s.name)); s.attempts > 0 {
			extend(e, "retries", strconv.Itoa(s.attempts))
		}
	case "receiveTask":
		e.SetAttr("messageRef", x.root("message", s.name))
	case "intermediateCatchEvent":
		addTimer(e, s.duration)
	case "callActivity":
		e.SetAttr("calledElement", s.ref)
	case "businessRuleTask":
		extend(e, "decision", s.ref, "resultVariable", s.name)
	case "endEvent":
		if s.fails {
			extend(e, "fails", "true")
		}
		if s.fails || s.leaves != "" {
			add(e, "errorEventDefinition").SetAttr("errorRef", x.root("error", cmp.Or(s.leaves, s.name)))
		}
	}
	if s.each != nil {
		x.loop(e, s.each, list, results)
	}
	return e
}

// property declares a variable that a task's loop names, and returns the id to refer to.
func (x *exporter) property(task *bpmn.Element, name string) string {
	if name == "" {
		return ""
	}
	return add(task, "property").SetAttr("id", x.newID(task.Attr("id")+"."+name)).SetAttr("name", name).Attr("id")
}

func (x *exporter) loop(task *bpmn.Element, l *loop, list, results string) {
	e := add(task, "multiInstanceLoopCharacteristics")
	if l.limit == 1 {
		e.SetAttr("isSequential", "true")
	} else if l.limit > 1 {
		extend(e, "concurrency", strconv.Itoa(l.limit))
	}
	add(e, "loopDataInputRef").SetText(list)
	if results != "" {
		add(e, "loopDataOutputRef").SetText(results)
	}
	add(e, "inputDataItem").SetAttr("id", x.newID(task.Attr("id")+".item")).SetAttr("name", l.item)
	if results != "" {
		add(e, "outputDataItem").SetAttr("id", x.newID(task.Attr("id")+".result")).SetAttr("name", l.result)
	}
}

func (x *exporter) attach(task *bpmn.Element, name string) *bpmn.Element {
	return x.node("boundaryEvent", x.newID(task.Attr("id")+"."+name)).SetAttr("attachedToRef", task.Attr("id"))
}

func (x *exporter) boundary(task *bpmn.Element, e escape) *bpmn.Element {
	kind := strings.TrimSuffix(e.definition, "EventDefinition")
	event := x.attach(task, cmp.Or(e.name, kind))
	switch {
	case kind == "timer":
		addTimer(event, e.after)
	case kind == "error" && e.name == "":
		add(event, e.definition)
	default:
		add(event, e.definition).SetAttr(kind+"Ref", x.root(kind, e.name))
	}
	return event
}

func (x *exporter) compensation(s *Step, task *bpmn.Element) {
	if s.kind != "userTask" {
		extend(task, "compensateUnfinished", "true")
	}
	boundary := x.attach(task, "compensate")
	add(boundary, "compensateEventDefinition")
	undo := x.task(x.newID(s.name+undoSuffix), "Undo "+s.name, s.name+undoSuffix).SetAttr("isForCompensation", "true")
	x.drawing.undoes = append(x.drawing.undoes, undoing{boundary: boundary, task: undo})
}

// leave writes the flows out of a step.
func (x *exporter) leave(s *Step, from *bpmn.Element, entries map[string]string) {
	var conditional, plain []flow
	for _, f := range s.flows {
		if f.to = entries[f.to]; f.condition != "" {
			conditional = append(conditional, f)
		} else {
			plain = append(plain, f)
		}
	}
	if len(plain) == 1 && plain[0].to == "" {
		plain[0].to = x.node("endEvent", x.newID("end")).Attr("id")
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
			addExpression(e, "conditionExpression", graph.ChosenByName)
		}
	}
}
