package survey

import (
	"encoding/json"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/potok/potok/internal/xmltree"
)

// Variables knows the names that a bundle reads and the values that suit them.
type Variables struct {
	hints map[string][]any // by dotted path; empty for a name of unknown use
	json  map[string]bool  // names read through Spin
	own   map[string]bool  // names that the engine provides
}

// Typed is a variable as Camunda's REST API writes it.
type Typed struct {
	Type      string         `json:"type"`
	Value     any            `json:"value"`
	ValueInfo map[string]any `json:"valueInfo,omitempty"`
}

// list stands for a collection among values that must be comparable.
type list struct{}

var sampleList = list{}

// hintByPlace holds a value that suits an expression, by its attribute or element.
var hintByPlace = map[string]any{
	"conditionExpression": true, "condition": true, "completionCondition": false,
	"collection": sampleList, "loopCardinality": 2.0,
	"timeDuration": "PT5M", "timeCycle": "R2/PT5M", "failedJobRetryTimeCycle": "R2/PT5M",
	"timeDate": "2099-01-01T00:00:00Z", "dueDate": "2099-01-01T00:00:00Z", "followUpDate": "2099-01-01T00:00:00Z",
	"priority": 7.0, "jobPriority": 7.0, "taskPriority": 7.0,
	"calledElement": standInKey, "decisionRef": standInKey, "calledElementVersion": 1.0, "decisionRefVersion": 1.0,
}

var scriptRead = regexp.MustCompile(`\w+\.getVariable\(\s*["'][^"']+["']\s*\)`)

func newVariables() *Variables {
	v := &Variables{hints: map[string][]any{}, json: map[string]bool{}, own: map[string]bool{}}
	for _, name := range strings.Fields(`execution task externalTask authenticatedUserId
		loopCounter nrOfInstances nrOfActiveInstances nrOfCompletedInstances`) {
		v.own[name] = true
	}
	return v
}

func (v *Variables) scan(f *File) {
	for e := range f.root.Walk() {
		if e.Name == "decisionTable" {
			v.scanTable(e)
		}
		if language, source := script(e); language != "" {
			for _, read := range scriptRead.FindAllString(source, -1) {
				v.parse(read)
			}
		}
		places := texts(e)
		for _, place := range slices.Sorted(maps.Keys(places)) {
			text := places[place]
			for _, match := range juelPattern.FindAllStringSubmatch(text, -1) {
				if c := v.parse(match[1]); match[0] == text {
					v.suggest(c, hintByPlace[place])
				}
			}
			// These places name a variable without an expression.
			if place == "collection" || place == "loopDataInputRef" {
				v.suggestName(text, sampleList)
			} else if (place == "source" && e.Name == "in") ||
				(place == "variableName" && e.Name == "conditionalEventDefinition") {
				v.suggestName(text, nil)
			}
		}
	}
}

// scanTable gives each input of a decision table the value of its first rule.
func (v *Variables) scanTable(table *xmltree.Element) {
	ns := table.Space
	entries := slices.Collect(table.Child(ns, "rule").All(ns, "inputEntry"))
	for i, input := range slices.Collect(table.All(ns, "input")) {
		expression := input.Child(ns, "inputExpression")
		c := v.parse(expression.Child(ns, "text").Text())
		if i < len(entries) {
			v.suggest(c, v.parse(entries[i].Child(ns, "text").Text()).literal)
		}
		v.suggest(c,
			map[string]any{"boolean": true, "integer": 2.0, "long": 2.0, "double": 2.5}[expression.Attr("typeRef")])
	}
}

// condition reads the condition of a flow or an event.
func (v *Variables) condition(e *xmltree.Element) *Condition {
	source := e.Text()
	if match := juelPattern.FindStringSubmatch(source); match != nil {
		source = match[1]
	} else if e.Attr("language") == "" {
		return unknown
	}
	c := v.parse(source)
	v.suggest(c, true)
	return c
}

// suggest notes that c, if it is a name, is read and could hold hint.
func (v *Variables) suggest(c *Condition, hint any) {
	if c.op != "name" || !v.settable(c.path) {
		return
	}
	hints := v.hints[c.path]
	if hint != nil && !slices.Contains(hints, hint) {
		hints = append(hints, hint)
	}
	v.hints[c.path] = hints
}

func (v *Variables) suggestName(text string, hint any) {
	if namePattern.MatchString(text) {
		v.suggest(&Condition{op: "name", path: text}, hint)
	}
}

func (v *Variables) settable(path string) bool {
	root, _, _ := strings.Cut(path, ".")
	return !v.own[root]
}

func (v *Variables) initial(path string) any {
	if hints := v.hints[path]; len(hints) > 0 {
		return hints[0]
	}
	return path + "Text"
}

func (v *Variables) domain(path string) []any {
	all := []any{v.initial(path)}
	for _, hint := range v.hints[path] {
		all = append(all, around(hint)...)
	}
	return all
}

// Initial returns a value for every name that the bundle reads.
func (v *Variables) Initial() Values {
	values := Values{}
	for path := range v.hints {
		values[path] = v.initial(path)
	}
	return values
}

// Encode returns the whole variables that hold the paths in changed, with their values from all.
func (v *Variables) Encode(changed, all Values) map[string]Typed {
	whole := map[string]any{}
	for _, path := range slices.Sorted(maps.Keys(all)) {
		parts := strings.Split(path, ".")
		whole[parts[0]] = put(whole[parts[0]], parts[1:], all[path])
	}
	typed := map[string]Typed{}
	for path := range changed {
		root, _, _ := strings.Cut(path, ".")
		typed[root] = encode(whole[root], v.json[root])
	}
	return typed
}

// maxIndex bounds the lists made for expressions such as orders[1].
const maxIndex = 100

// put returns container with value at path.
func put(container any, path []string, value any) any {
	if len(path) == 0 {
		if value == sampleList {
			return []any{"kermit", "gonzo", "fozzie"}
		}
		return value
	}
	if i, err := strconv.Atoi(path[0]); err == nil && i >= 0 && i < maxIndex {
		items, _ := container.([]any)
		for len(items) <= i {
			items = append(items, map[string]any{}) // Spin cannot store a list that starts with null
		}
		items[i] = put(items[i], path[1:], value)
		return items
	}
	fields, ok := container.(map[string]any)
	if !ok {
		fields = map[string]any{}
	}
	fields[path[0]] = put(fields[path[0]], path[1:], value)
	return fields
}

func encode(value any, spin bool) Typed {
	text, _ := json.Marshal(value) // only plain values get here
	if spin {
		return Typed{Type: "Json", Value: string(text)}
	}
	class := "java.util.LinkedHashMap"
	switch v := value.(type) {
	case nil:
		return Typed{Type: "Null"}
	case bool:
		return Typed{Type: "Boolean", Value: v}
	case string:
		return Typed{Type: "String", Value: v}
	case float64:
		if v == math.Trunc(v) && math.Abs(v) <= math.MaxInt32 {
			return Typed{Type: "Integer", Value: v}
		}
		return Typed{Type: "Double", Value: v}
	case []any:
		class = "java.util.ArrayList"
	}
	return Typed{"Object", string(text),
		map[string]any{"objectTypeName": class, "serializationDataFormat": "application/json"}}
}
