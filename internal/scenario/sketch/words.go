package sketch

import (
	"cmp"
	"fmt"
	"html"
	"slices"
	"strings"
)

// activity writes what n's kind needs in the dialect, and its attributes:
// calls=PROCESS, result=VARIABLE with is=EXPRESSION, in=NAME:EXPRESSION,
// out=NAME:EXPRESSION, and any with a prefix or a capital letter.
func (w *writer) activity(n *node) {
	ext := func(format string, args ...any) { n.extensions = append(n.extensions, fmt.Sprintf(format, args...)) }
	c7, c8 := w.dialect == "camunda7", w.dialect == "camunda8"
	callee, _ := n.get("calls")
	result, _ := n.get("result")
	script, _ := n.get("is")
	switch {
	case n.kind == "process":
		n.attr("isExecutable", "true")
	case n.kind == "on":
		n.attr("triggeredByEvent", "true")
	case n.kind == "job" && c7:
		n.attr("camunda:type", "external")
		n.attr("camunda:topic", n.id)
	case n.kind == "job" && c8:
		ext(`<zeebe:taskDefinition type="%s"/>`, n.id)
	case n.kind == "user" && c8:
		ext(`<zeebe:userTask/>`)
	case n.kind == "call" && c8 && callee != "":
		ext(`<zeebe:calledElement processId="%s"/>`, callee)
	case n.kind == "call" && !c8:
		n.attr("calledElement", callee)
	case n.kind == "script" && c8:
		ext(`<zeebe:script expression="%s" resultVariable="%s"/>`, html.EscapeString(script), result)
	case n.kind == "script" && c7:
		n.attr("scriptFormat", "juel")
		n.attr("camunda:resultVariable", result)
	case n.kind == "script":
		n.attr("potok:resultVariable", result)
	}
	var mappings string
	for _, word := range n.words {
		name, source, _ := strings.Cut(word[1], ":")
		switch isMapping := word[0] == "in" || word[0] == "out"; {
		case isMapping && c7:
			mappings += fmt.Sprintf(`<camunda:%sputParameter name="%s">%s</camunda:%[1]sputParameter>`, word[0], name,
				html.EscapeString(source))
		case isMapping:
			mappings += fmt.Sprintf(`<zeebe:%sput target="%s" source="%s"/>`, word[0], name, html.EscapeString(source))
		case strings.Contains(word[0], ":") || word[0] != strings.ToLower(word[0]) || word[0] == "ordering":
			n.attr(word[0], word[1])
		}
	}
	if mappings != "" && c7 {
		ext("<camunda:inputOutput>%s</camunda:inputOutput>", mappings)
	} else if mappings != "" {
		ext("<zeebe:ioMapping>%s</zeebe:ioMapping>", mappings)
	}
	w.loop(n)
	if n.kind == "script" && !c8 {
		n.body = append(n.body, "<script>"+html.EscapeString(script)+"</script>")
	}
}

// loop writes each=ITEM:EXPRESSION or times=N, with sequential, until=CONDITION
// and collect=VARIABLE:EXPRESSION.
func (w *writer) loop(n *node) {
	each, _ := n.get("each")
	times, _ := n.get("times")
	if each == "" && times == "" {
		return
	}
	_, sequential := n.get("sequential")
	item, collection, _ := strings.Cut(html.EscapeString(each), ":")
	attrs, body := fmt.Sprintf(` isSequential="%t"`, sequential), ""
	switch {
	case w.dialect == "camunda8":
		collect, _ := n.get("collect")
		if name, element, ok := strings.Cut(html.EscapeString(collect), ":"); ok {
			body = fmt.Sprintf(` outputCollection="%s" outputElement="%s"`, name, element)
		}
		body = fmt.Sprintf(
			`<extensionElements><zeebe:loopCharacteristics inputCollection="%s" inputElement="%s"%s/></extensionElements>`,
			cmp.Or(collection, "=for i in 1.."+times+" return i"),
			cmp.Or(item, "item"),
			body,
		)
	case times != "":
		body = formal("loopCardinality", times)
	default:
		attrs += fmt.Sprintf(` camunda:collection="%s" camunda:elementVariable="%s"`, collection, item)
	}
	if until, ok := n.get("until"); ok {
		body += formal("completionCondition", until)
	}
	n.body = append(n.body, "<multiInstanceLoopCharacteristics"+attrs+">"+body+"</multiInstanceLoopCharacteristics>")
}

// events writes an event's definitions: message=NAME, signal=NAME, error[=CODE],
// escalation[=CODE], timer=VALUE, when=CONDITION, link=NAME, compensate[=ACTIVITY],
// cancel and terminate. A boundary event has on=ACTIVITY; keep does not interrupt.
func (w *writer) events(n *node) {
	for _, word := range n.words {
		add := func(format string, args ...any) { n.body = append(n.body, fmt.Sprintf(format, args...)) }
		switch kind, v := word[0], word[1]; kind {
		case "on":
			n.attr("attachedToRef", v)
		case "keep":
			n.attr(map[string]string{"boundary": "cancelActivity", "start": "isInterrupting"}[n.kind], "false")
		case "message", "signal", "error", "escalation":
			if n.kind == "receive" {
				n.attr("messageRef", w.root(kind, v))
			} else if v != "" {
				add(`<%sEventDefinition %[1]sRef="%s"/>`, kind, w.root(kind, v))
			} else {
				add("<%sEventDefinition/>", kind)
			}
		case "timer":
			tag := "timeDate"
			if strings.HasPrefix(v, "P") || strings.HasPrefix(v, "«") {
				tag = "timeDuration"
			} else if strings.HasPrefix(v, "R") || strings.Contains(v, " ") {
				tag = "timeCycle"
			}
			add("<timerEventDefinition>%s</timerEventDefinition>", formal(tag, v))
		case "when":
			if n.kind == "complex" {
				add("%s", formal("activationCondition", v))
			} else {
				add("<conditionalEventDefinition>%s</conditionalEventDefinition>", formal("condition", v))
			}
		case "link":
			add(`<linkEventDefinition name="%s"/>`, v)
		case "compensate":
			if v != "" {
				v = ` activityRef="` + v + `"`
			}
			add("<compensateEventDefinition%s/>", v)
		case "cancel", "terminate":
			add("<%sEventDefinition/>", kind)
		}
	}
}

// root declares a message, signal, error or escalation once, and returns its id.
// In Camunda 8 every message has the correlation key "k".
func (w *writer) root(kind, name string) string {
	id, code, body := kind+"_"+name, "", ""
	if kind == "error" || kind == "escalation" {
		code = fmt.Sprintf(` %sCode="%s"`, kind, name)
	} else if kind == "message" && w.dialect == "camunda8" {
		body = `<extensionElements><zeebe:subscription correlationKey="=&#34;k&#34;"/></extensionElements>`
	}
	if xml := fmt.Sprintf(`<%s id="%s" name="%s"%s>%s</%[1]s>`+"\n", kind, id, name, code,
		body); !slices.Contains(w.roots, xml) {
		w.roots = append(w.roots, xml)
	}
	return id
}
