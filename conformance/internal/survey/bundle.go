package survey

import (
	"fmt"
	"html"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/potok/potok/internal/xmltree"
)

// standInKey is the process or decision that a reference given by an expression is steered to.
const standInKey = "standIn"

// Folder holds the files of one directory, among which a model's callees are sought.
type Folder []*File

// ReadFolder reads the BPMN and DMN files directly in dir.
func ReadFolder(dir string) (Folder, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var folder Folder
	for _, entry := range entries {
		if entry.IsDir() || (!IsBPMN(entry.Name()) && !isDMN(entry.Name())) {
			continue
		}
		f, err := Read(filepath.Join(dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		folder = append(folder, f)
	}
	return folder, nil
}

// reference names a process or a decision.
type reference struct{ kind, key string }

// Bundle returns main, followed by the processes and decisions that it calls:
// a runnable file of the folder where there is one, and otherwise a stand-in.
func (folder Folder) Bundle(main *File) []*File {
	bundle := []*File{main}
	defined := main.defines()
	for i := 0; i < len(bundle); i++ {
		for _, ref := range bundle[i].calls() {
			if slices.Contains(defined, ref) {
				continue
			}
			callee := folder.find(ref, main, defined)
			if callee == nil {
				callee = standIn(ref, len(bundle))
			}
			bundle = append(bundle, callee)
			defined = append(defined, callee.defines()...)
		}
	}
	return bundle
}

// find returns the file that defines ref and nothing already defined. Among
// several it takes the one whose name starts most like main's.
func (folder Folder) find(ref reference, main *File, defined []reference) *File {
	var best *File
	for _, f := range folder {
		if f.Skip != "" {
			continue
		}
		defines := f.defines()
		clashes := slices.ContainsFunc(defines, func(r reference) bool { return slices.Contains(defined, r) })
		if slices.Contains(defines, ref) && !clashes &&
			(best == nil || commonPrefix(f.Name, main.Name) > commonPrefix(best.Name, main.Name)) {
			best = f
		}
	}
	return best
}

func commonPrefix(a, b string) int {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

func (f *File) defines() []reference {
	var refs []reference
	for _, e := range slices.Concat(f.processes(), slices.Collect(f.root.All(f.root.Space, "decision"))) {
		refs = append(refs, reference{e.Name, e.Attr("id")})
	}
	return refs
}

func (f *File) calls() []reference {
	var refs []reference
	for e := range f.root.Walk() {
		if key := calledKey(e); key != "" {
			refs = append(refs, reference{"process", key})
		}
		if key := vendor(e, "decisionRef"); key != "" {
			refs = append(refs, reference{"decision", literalKey(key)})
		}
	}
	return refs
}

func calledKey(e *xmltree.Element) string { return literalKey(e.Attr("calledElement")) }

// literalKey returns key if it can be an XML id, as an expression cannot.
func literalKey(key string) string {
	if strings.ContainsAny(key, "{: ") || strings.IndexAny(key, "0123456789") == 0 {
		return standInKey
	}
	return key
}

func standIn(ref reference, n int) *File {
	if ref.kind == "decision" {
		return Parse(fmt.Sprintf("stand-in-%d.dmn", n), fmt.Appendf(nil, standInDecision, html.EscapeString(ref.key)))
	}
	return Parse(fmt.Sprintf("stand-in-%d.bpmn", n), fmt.Appendf(nil, standInProcess, html.EscapeString(ref.key)))
}

// standInProcess waits at an external task, which can return variables or throw to the caller.
const standInProcess = `<definitions xmlns="` + bpmnNS + `" xmlns:camunda="` + camundaNS +
	`" targetNamespace="stand-in">
  <process id="%s" isExecutable="true" camunda:historyTimeToLive="1">
    <startEvent id="standInStart"/>
    <sequenceFlow id="standInFlow1" sourceRef="standInStart" targetRef="standInWork"/>
    <serviceTask id="standInWork" camunda:type="external" camunda:topic="stand-in"/>
    <sequenceFlow id="standInFlow2" sourceRef="standInWork" targetRef="standInEnd"/>
    <endEvent id="standInEnd"/>
  </process>
</definitions>`

const standInDecision = `<definitions xmlns="https://www.omg.org/spec/DMN/20191111/MODEL/" xmlns:camunda="http://camunda.org/schema/1.0/dmn"
    id="standInDefinitions" name="Stand-in" namespace="stand-in">
  <decision id="%s" name="Stand-in" camunda:historyTimeToLive="1">
    <decisionTable id="table">
      <input id="in"><inputExpression id="inText" typeRef="boolean"><text>true</text></inputExpression></input>
      <output id="out" name="result" typeRef="string"/>
      <rule id="rule"><inputEntry id="if"><text>-</text></inputEntry><outputEntry id="then"><text>"decided"</text></outputEntry></rule>
    </decisionTable>
  </decision>
</definitions>`
