package soundness

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/potok/potok/internal/graph"
)

// A sketch is a process in a few lines:
//
//	start > and1 > t1 > and2 > end; and1 > sub1 > and2
//	sub1 { start2 > t2 > end2:error=A }
//	b1@sub1:error=A > end3
//
// The letters of an id give the element, as in tags. After a colon come event
// definitions, `keep` for non-interrupting, `many` for multi-instance, and
// `undo=handler`. `?>` is a flow with a condition and `/>` a default flow; flows
// that leave a choosing gateway get a condition anyway.
var tags = map[string]string{
	"start": "startEvent", "end": "endEvent", "t": "userTask", "plain": "task", "call": "callActivity",
	"undo": "userTask",
	"xor":  "exclusiveGateway", "and": "parallelGateway", "or": "inclusiveGateway", "race": "eventBasedGateway",
	"complex": "complexGateway",
	"catch":   "intermediateCatchEvent", "throw": "intermediateThrowEvent", "b": "boundaryEvent",
	"sub": "subProcess", "on": "subProcess", "tx": "transaction", "adhoc": "adHocSubProcess",
}

var sketchWord = regexp.MustCompile("[?/]?>|[{};\n]|`[^`]*`|[\\w@:=]+")

type sketchNode struct {
	id, host, inside, defaultFlow string
	marks                         []string
	out                           int
}

type sketcher struct {
	words []string
	roots map[string]bool
	flows int
	c7    bool
}

func (s *sketcher) expression(text string) string {
	if s.c7 {
		return "${" + text + "}"
	}
	return text
}

func (s *sketcher) scope() string {
	type flow struct {
		from, to         *sketchNode
		arrow, condition string
	}
	var nodes []*sketchNode
	var flows []flow
	var last *sketchNode
	var next flow
	byID := map[string]*sketchNode{}
	for len(s.words) > 0 && s.words[0] != "}" {
		w := s.words[0]
		s.words = s.words[1:]
		switch {
		case w == ";" || w == "\n":
		case w == "{":
			last.inside = s.scope()
			s.words = s.words[1:]
		case w[0] == '`':
			next.condition = strings.NewReplacer("`", "", "<", "&lt;", "&", "&amp;").Replace(w)
		case strings.HasSuffix(w, ">"):
			next = flow{from: last, arrow: w}
		default:
			parts := strings.Split(w, ":")
			id, host, _ := strings.Cut(parts[0], "@")
			if last = byID[id]; last == nil {
				last = &sketchNode{id: id, host: host}
				byID[id], nodes = last, append(nodes, last)
			}
			last.marks = append(last.marks, parts[1:]...)
			if next.from != nil {
				next.to = last
				next.from.out++
				flows, next = append(flows, next), flow{}
			}
		}
	}
	var b, after strings.Builder
	for _, f := range flows {
		s.flows++
		id, kind, body := fmt.Sprint("f", s.flows), letters(f.from.id), ""
		if f.arrow == "/>" {
			f.from.defaultFlow = id
		} else if f.arrow == "?>" || f.from.out > 1 && (kind == "xor" || kind == "or") {
			if f.condition == "" {
				f.condition = "v" + id
			}
			body = "<conditionExpression>" + s.expression(f.condition) + "</conditionExpression>"
		}
		fmt.Fprintf(&after, "<sequenceFlow id=%q sourceRef=%q targetRef=%q>%s</sequenceFlow>\n", id, f.from.id, f.to.id,
			body)
	}
	for _, n := range nodes {
		b.WriteString(s.element(n))
	}
	return b.String() + after.String()
}

func letters(id string) string { return strings.TrimRight(id, "0123456789") }

func (s *sketcher) element(n *sketchNode) string {
	kind, body, after := letters(n.id), "", ""
	attrs := map[string]string{
		"on": ` triggeredByEvent="true"`, "call": ` calledElement="child"`, "undo": ` isForCompensation="true"`,
	}[kind]
	if n.host != "" {
		attrs += fmt.Sprintf(" attachedToRef=%q", n.host)
	}
	if n.defaultFlow != "" {
		attrs += fmt.Sprintf(" default=%q", n.defaultFlow)
	}
	for _, mark := range n.marks {
		switch name, arg, _ := strings.Cut(mark, "="); name {
		case "keep":
			attrs += map[string]string{"b": ` cancelActivity="false"`, "start": ` isInterrupting="false"`}[kind]
		case "handler":
			attrs += ` isForCompensation="true"`
		case "many":
			body += "<multiInstanceLoopCharacteristics><loopCardinality>" + s.expression("1") +
				"</loopCardinality></multiInstanceLoopCharacteristics>"
		case "undo":
			after = fmt.Sprintf(
				`<boundaryEvent id="c%[1]s" attachedToRef="%[1]s"><compensateEventDefinition/></boundaryEvent>
				<association id="a%[1]s" sourceRef="c%[1]s" targetRef="%[2]s"/>`, n.id, arg)
		case "timer":
			body += "<timerEventDefinition><timeDuration>PT1H</timeDuration></timerEventDefinition>"
		case "message":
			s.roots[fmt.Sprintf(`<message id="m%[1]s" name="m%[1]s"/>`, n.id)] = true
			body += fmt.Sprintf(`<messageEventDefinition messageRef="m%s"/>`, n.id)
		case "link":
			body += fmt.Sprintf("<linkEventDefinition name=%q/>", arg)
		default:
			ref := ""
			if arg != "" {
				s.roots[fmt.Sprintf(`<%[1]s id="%[1]s%[2]s" %[1]sCode="%[2]s"/>`, name, arg)] = true
				ref = fmt.Sprintf(` %[1]sRef="%[1]s%[2]s"`, name, arg)
			}
			body += "<" + name + "EventDefinition" + ref + "/>"
		}
	}
	return fmt.Sprintf("<%[1]s id=%[2]q%[3]s>%[4]s%[5]s</%[1]s>%[6]s\n", tags[kind], n.id, attrs, body, n.inside, after)
}

// toXML returns the BPMN file of a sketch. One that begins with "c7" is a Camunda 7 model.
func toXML(sketch string) []byte {
	sketch, c7 := strings.CutPrefix(strings.TrimSpace(sketch), "c7")
	s := &sketcher{words: sketchWord.FindAllString(sketch, -1), roots: map[string]bool{}, c7: c7}
	body, mark := s.scope(), ""
	if c7 {
		mark = ` xmlns:camunda="http://camunda.org/schema/1.0/bpmn" camunda:historyTimeToLive="1"`
	}
	var roots []string
	for root := range s.roots {
		roots = append(roots, root)
	}
	slices.Sort(roots)
	return fmt.Appendf(nil, `<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" targetNamespace="test">%s
<process id="p" isExecutable="true"%s>
%s</process></definitions>`, strings.Join(roots, ""), mark, body)
}

func compile(t testing.TB, sketch string) *graph.Process {
	t.Helper()
	m, problems := graph.Compile("sketch.bpmn", toXML(sketch), graph.Options{})
	if err := problems.Err(); err != nil {
		t.Fatalf("%v\n%s", err, sketch)
	}
	return m.Processes[0]
}

// repeat returns n copies of pattern, with # as the copy's number and ^ as the next.
func repeat(n int, pattern string) string {
	var b strings.Builder
	for i := range n {
		b.WriteString(strings.NewReplacer("#", fmt.Sprint(100+i), "^", fmt.Sprint(101+i)).Replace(pattern) + "\n")
	}
	return b.String()
}
