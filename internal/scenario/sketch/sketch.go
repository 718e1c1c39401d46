// Package sketch turns a short notation into BPMN XML, so that a test's model
// can be read at a glance. Indentation nests elements:
//
//	process order camunda7
//	  start s
//	  user approve camunda:assignee=anna
//	  boundary late on=approve timer=PT4H keep
//	  xor ok
//	  end e
//	  s -> approve -> ok
//	  ok -> e if ${approved}
//	  ok -> approve default
//
// A line that begins with "<" is XML, and goes into the element above it: into
// its extensionElements if the tag has a prefix. A node that only a flow names
// is a user task.
package sketch

import (
	"cmp"
	"fmt"
	"html"
	"regexp"
	"slices"
	"strings"
)

var tags = map[string]string{
	"start": "startEvent", "end": "endEvent", "catch": "intermediateCatchEvent", "throw": "intermediateThrowEvent",
	"boundary": "boundaryEvent", "task": "task", "user": "userTask", "job": "serviceTask", "script": "scriptTask",
	"service": "serviceTask",
	"receive": "receiveTask", "rule": "businessRuleTask", "call": "callActivity", "sub": "subProcess",
	"on": "subProcess", "transaction": "transaction", "adhoc": "adHocSubProcess", "process": "process",
	"xor": "exclusiveGateway", "and": "parallelGateway", "or": "inclusiveGateway", "race": "eventBasedGateway",
	"complex": "complexGateway",
}

var word = regexp.MustCompile(`([^\s=]+)(?:=(?:'([^']*)'|(\S*)))?`)

type node struct {
	kind, id   string
	words      [][2]string
	attrs      []string
	extensions []string
	body       []string
	children   []*node
	flows      []string
	indent     int
}

func (n *node) get(name string) (string, bool) {
	i := slices.IndexFunc(n.words, func(w [2]string) bool { return w[0] == name })
	if i < 0 {
		return "", false
	}
	return n.words[i][1], true
}

func (n *node) attr(name, v string) {
	n.attrs = append(n.attrs, fmt.Sprintf(` %s="%s"`, name, html.EscapeString(v)))
}

// child returns the node with the id, and adds a user task if there is none.
func (n *node) child(id string) *node {
	i := slices.IndexFunc(n.children, func(c *node) bool { return c.id == id })
	if i < 0 {
		i, n.children = len(n.children), append(n.children, &node{kind: "user", id: id})
	}
	return n.children[i]
}

type writer struct {
	dialect string
	roots   []string // messages, signals, errors and escalations
}

// XML returns the BPMN file for a sketch. The processes that name no dialect
// ("bpmn", "camunda7" or "camunda8") get the given one. In expressions, «x» is
// written as that dialect wants: ${x} or =x.
func XML(text, dialect string) []byte {
	top := &node{indent: -1}
	stack := []*node{top}
	w := &writer{dialect: dialect}
	for line := range strings.Lines(text) {
		indent := len(line) - len(strings.TrimLeft(line, " \t"))
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		for indent <= stack[len(stack)-1].indent {
			stack = stack[:len(stack)-1]
		}
		switch parent := stack[len(stack)-1]; {
		case strings.HasPrefix(line, "<camunda:") || strings.HasPrefix(line, "<zeebe:"):
			parent.extensions = append(parent.extensions, line)
		case line[0] == '<':
			parent.body = append(parent.body, line)
		case strings.Contains(line, " -> "):
			parent.flows = append(parent.flows, line)
		default:
			n := &node{indent: indent}
			for _, m := range word.FindAllStringSubmatch(line, -1) {
				n.words = append(n.words, [2]string{m[1], m[2] + m[3]})
			}
			n.kind, n.id, n.words = n.words[0][0], n.words[1][0], n.words[2:]
			if n.kind == "process" && len(n.words) > 0 && !strings.Contains(n.words[0][0], ":") {
				w.dialect, n.words = n.words[0][0], n.words[1:]
			}
			parent.children, stack = append(parent.children, n), append(stack, n)
		}
	}
	var body strings.Builder
	for _, n := range top.children {
		body.WriteString(w.element(n))
	}
	marks := map[string]string{
		"bpmn":     `xmlns:potok="urn:potok:bpmn:1"`,
		"camunda7": `xmlns:camunda="http://camunda.org/schema/1.0/bpmn" modeler:executionPlatform="Camunda Platform"`,
		"camunda8": `xmlns:zeebe="http://camunda.org/schema/zeebe/1.0" modeler:executionPlatform="Camunda Cloud"`,
	}
	xml := `<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"` +
		` xmlns:modeler="http://camunda.org/schema/modeler/1.0" ` + marks[w.dialect] +
		` id="definitions" targetNamespace="urn:sketch">` + "\n" +
		strings.Join(
			w.roots,
			"",
		) + body.String() + "</definitions>\n"
	if w.dialect == "camunda7" {
		return []byte(strings.NewReplacer("«", "${", "»", "}").Replace(xml))
	}
	// Equality is the one common operator that JUEL and FEEL write differently.
	return []byte(strings.NewReplacer("«", "=", "»", "", " == ", " = ").Replace(xml))
}

func formal(tag, text string) string {
	return fmt.Sprintf(`<%s xsi:type="tFormalExpression">%s</%s>`, tag, html.EscapeString(text), tag)
}

func (w *writer) element(n *node) string {
	var inner []string
	for _, line := range n.flows {
		inner = append(inner, flows(n, line, len(inner))...)
	}
	w.activity(n)
	w.events(n)
	for _, c := range n.children {
		if handler, ok := c.get("undo"); ok {
			n.child(handler).attr("isForCompensation", "true")
			inner = append(inner,
				fmt.Sprintf(
					`<boundaryEvent id="%s_undo" attachedToRef="%s"><compensateEventDefinition/></boundaryEvent>`, c.id,
					c.id),
				fmt.Sprintf(`<association id="%s_by" sourceRef="%s_undo" targetRef="%s" associationDirection="One"/>`,
					c.id, c.id, handler))
		}
	}
	// The schema wants associations last.
	slices.SortStableFunc(inner, func(a, b string) int {
		return cmp.Compare(strings.Count(a, "<association"), strings.Count(b, "<association"))
	})
	var out strings.Builder
	fmt.Fprintf(&out, `<%s id="%s"%s>`, tags[n.kind], n.id, strings.Join(n.attrs, ""))
	if len(n.extensions) > 0 {
		out.WriteString("<extensionElements>" + strings.Join(n.extensions, "") + "</extensionElements>")
	}
	out.WriteString(strings.Join(n.body, "") + "\n")
	for _, c := range n.children {
		out.WriteString(w.element(c))
	}
	if until, ok := n.get("until"); ok && n.kind == "adhoc" {
		inner = append(inner, formal("completionCondition", until))
	}
	return out.String() + strings.Join(inner, "\n") + "</" + tags[n.kind] + ">\n"
}

// flows writes a chain. Its condition, or "default", is that of its first flow.
func flows(scope *node, line string, count int) (xml []string) {
	line, condition, _ := strings.Cut(line, " if ")
	line, isDefault := strings.CutSuffix(line, " default")
	ids := strings.Split(line, " -> ")
	for i := range ids[1:] {
		from, to := scope.child(ids[i]), scope.child(ids[i+1])
		id, body := fmt.Sprintf("%s_%s_%d", from.id, to.id, count+i), ""
		if i == 0 && condition != "" {
			body = formal("conditionExpression", condition)
		}
		if i == 0 && isDefault {
			from.attr("default", id)
		}
		xml = append(xml, fmt.Sprintf(`<sequenceFlow id="%s" sourceRef="%s" targetRef="%s">%s</sequenceFlow>`, id,
			from.id, to.id, body))
	}
	return xml
}
