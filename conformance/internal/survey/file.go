// Package survey reads from a Camunda 7 model what is needed to drive it:
// whether a stock engine can run it, what must be deployed with it, how its
// elements connect, and which variables steer it. It shares nothing with
// Potok's compiler, so that a fault there cannot hide from the comparison.
package survey

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/potok/potok/internal/xmltree"
)

const (
	bpmnNS     = "http://www.omg.org/spec/BPMN/20100524/MODEL"
	camundaNS  = "http://camunda.org/schema/1.0/bpmn"
	activitiNS = "http://activiti.org/bpmn"
	zeebeNS    = "http://camunda.org/schema/zeebe/1.0"
	modelerNS  = "http://camunda.org/schema/modeler/1.0"
)

// File is a BPMN or DMN resource.
type File struct {
	Name string
	Data []byte
	// Skip says why a stock engine cannot run the file, or is empty.
	Skip string

	root *xmltree.Element
}

// IsBPMN reports whether Camunda reads a resource of this name as BPMN.
func IsBPMN(name string) bool {
	return strings.HasSuffix(name, ".bpmn") || strings.HasSuffix(name, ".bpmn20.xml")
}

func isDMN(name string) bool {
	return strings.HasSuffix(name, ".dmn") || strings.HasSuffix(name, ".dmn11.xml")
}

// Read reads and judges a file.
func Read(path string) (*File, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return Parse(filepath.Base(path), data), nil
}

// Parse judges a resource. One that is not XML has that as its Skip.
func Parse(name string, data []byte) *File {
	f := &File{Name: name, Data: data}
	root, err := xmltree.Parse(data)
	if err != nil {
		f.Skip = "not XML"
		return f
	}
	f.root = root
	for e := range root.Walk() {
		f.Skip = cmp.Or(f.Skip, need(e))
	}
	if IsBPMN(name) && len(f.processes()) == 0 {
		f.Skip = cmp.Or(f.Skip, "no executable process")
	}
	return f
}

func (f *File) processes() []*xmltree.Element {
	return slices.DeleteFunc(slices.Collect(f.root.All(bpmnNS, "process")), func(p *xmltree.Element) bool {
		return p.Attr("isExecutable") != "true"
	})
}

// vendor returns a Camunda attribute, under its present or its former namespace.
func vendor(e *xmltree.Element, name string) string {
	return cmp.Or(e.AttrNS(camundaNS, name), e.AttrNS(activitiNS, name))
}

func isVendor(e *xmltree.Element) bool { return e.Space == camundaNS || e.Space == activitiNS }

// setting returns an attribute as Camunda's own elements or BPMN's write it.
func setting(e *xmltree.Element, name string) string {
	if isVendor(e) {
		return e.Attr(name)
	}
	return vendor(e, name)
}

var (
	juelPattern = regexp.MustCompile(`(?s)[$#]\{(.*?)\}`)
	quoted      = regexp.MustCompile(`"[^"]*"|'[^']*'`)
	methodCall  = regexp.MustCompile(`(\w*)\s*\.\s*(\w+)\s*\(`)
	ownClass    = regexp.MustCompile(`\b(org|com|de|io|net|uk)\.[a-z]\w*(\.[a-z]\w*)*\.[A-Z]`)
	stockClass  = regexp.MustCompile(`^org\.(camunda\.(bpm\.engine|spin)|joda)\.`)
	// stockMethod matches methods of the JDK, Joda-Time, Spin and the engine's own objects.
	stockMethod = regexp.MustCompile(
		`^(get|size|isEmpty|contains(Key|Value)?|equals(IgnoreCase)?|to(String|Date|LowerCase|UpperCase)|` +
			`length|substring|concat|trim|split|replace(All)?|(starts|ends)With|indexOf|matches|add|put|remove|keySet|values|getTime|` +
			`(plus|minus)[A-Z]\w+s|prop|hasProp|elements|jsonPath|(string|number|bool|int|long|double)Value|value|` +
			`(get|set|has|remove)Variables?(Local)?(Typed)?|getId|getProcessInstance(Id)?|get(Process)?BusinessKey)$`)
)

// need returns what an element needs that a stock engine lacks, or "".
func need(e *xmltree.Element) string {
	switch {
	case e.Space == zeebeNS || e.AttrNS(modelerNS, "executionPlatform") == "Camunda Cloud":
		return "written for Camunda 8"
	case isVendor(e) && e.Name == "connector", vendor(e, "type") == "mail", vendor(e, "type") == "shell":
		return "needs a connector"
	case vendor(e, "caseRef") != "":
		return "needs CMMN"
	}
	for _, name := range []string{"class", "delegateExpression", "variableMappingClass",
		"variableMappingDelegateExpression", "resource"} {
		if setting(e, name) != "" {
			return "needs Java"
		}
	}
	switch language, source := script(e); language {
	case "", "juel", "feel":
	case "groovy":
		return "needs Groovy"
	case "javascript", "js", "ecmascript", "graal.js":
		if slices.ContainsFunc(ownClass.FindAllString(source, -1), func(c string) bool {
			return !stockClass.MatchString(c)
		}) {
			return "needs Java"
		}
		if strings.Contains(source, "Math.random") {
			return "draws random numbers"
		}
	default:
		return "needs another script language"
	}
	for _, text := range texts(e) {
		for _, expression := range juelPattern.FindAllString(text, -1) {
			for _, call := range methodCall.FindAllStringSubmatch(quoted.ReplaceAllString(expression, `""`), -1) {
				if call[1] != "execution" && call[1] != "task" && !stockMethod.MatchString(call[2]) {
					return "needs a bean"
				}
			}
		}
	}
	return ""
}

// script returns the language, in lower case, and the source of an element that holds a script.
func script(e *xmltree.Element) (language, source string) {
	switch e.Name {
	case "scriptTask":
		return strings.ToLower(e.Attr("scriptFormat")), e.Child(bpmnNS, "script").Text()
	case "script":
		return strings.ToLower(e.Attr("scriptFormat")), e.Text()
	case "conditionExpression", "condition":
		return strings.ToLower(e.Attr("language")), e.Text()
	}
	return "", ""
}

// texts returns the text and attribute values of an element, by attribute name.
// The text has the element's name. Prose is left out.
func texts(e *xmltree.Element) map[string]string {
	all := map[string]string{}
	if e.Name == "text" || (e.Name == "documentation" && e.Parent.Name != "userTask") {
		return all
	}
	all[e.Name] = strings.TrimSpace(e.Text())
	for _, a := range e.Attrs {
		if a.Name != "name" || slices.Contains([]string{"userTask", "message", "signal"}, e.Name) {
			all[a.Name] = a.Value
		}
	}
	return all
}
