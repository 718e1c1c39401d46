// Samegraph checks that models which an editor has saved compile as their originals do. It reads a JSON list of
// edits, and prints a line for each model that differs in more than the name of the edited element.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/potok/potok/bpmn"
	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/lang/expr"
	"github.com/potok/potok/internal/xmltree"
)

type edit struct{ Path, Element, Name, Saved string }

func main() {
	var edits []edit
	if err := json.NewDecoder(os.Stdin).Decode(&edits); err != nil {
		log.Fatal(err)
	}
	for _, e := range edits {
		original, err := renamed(e)
		if err != nil {
			log.Fatal(err)
		}
		want, got := facts(original), facts([]byte(e.Saved))
		// The editor may mend an error, such as a condition's misspelt type.
		want = slices.DeleteFunc(want, func(fact string) bool {
			return strings.HasPrefix(fact, "error ") && !slices.Contains(got, fact)
		})
		if !slices.Equal(want, got) {
			fmt.Printf("%s: lost %.200q, gained %.200q\n", e.Path, firstOnlyIn(want, got), firstOnlyIn(got, want))
		}
	}
}

func renamed(e edit) ([]byte, error) {
	data, err := os.ReadFile(e.Path)
	if err != nil {
		return nil, err
	}
	root, err := xmltree.Parse(data)
	if err != nil {
		return data, nil // Potok refuses it, and must refuse the saved one alike
	}
	for x := range root.Walk() {
		if x.Space == bpmn.Namespace && x.Attr("id") == e.Element {
			x.SetAttr("", "name", e.Name)
		}
	}
	return root.Bytes(), nil
}

func firstOnlyIn(these, others []string) string {
	for _, fact := range these {
		if _, found := slices.BinarySearch(others, fact); !found {
			return fact
		}
	}
	return ""
}

// facts lists, in order, every value in a compiled model by its path, and the model's errors.
func facts(data []byte) (all []string) {
	model, problems := graph.Compile("model", data, graph.Options{})
	for _, p := range problems {
		if p.Severity == bpmn.Error {
			all = append(all, "error "+p.Code+" at "+p.Element)
		}
	}
	var add func(path string, v reflect.Value, owned bool)
	add = func(path string, v reflect.Value, owned bool) {
		switch v.Kind() {
		case reflect.Pointer, reflect.Interface:
			if v.IsNil() {
				return
			}
			switch part := v.Interface().(type) {
			case expr.Program:
				all = append(all, fmt.Sprintf("%s = %T %s", path, part, part.Source()))
				return
			case *graph.Node, *graph.Flow, *graph.Process:
				if !owned {
					all = append(all, path+" -> "+reflect.ValueOf(part).Elem().FieldByName("ID").String())
					return
				}
			}
			add(path, v.Elem(), owned && v.Type() == reflect.TypeOf(model))
		case reflect.Struct:
			isProcess := v.Type() == reflect.TypeFor[graph.Process]()
			for i := range v.NumField() {
				if field := v.Type().Field(i); field.IsExported() && field.Name != "Line" {
					add(path+"."+field.Name, v.Field(i), owned || isProcess)
				}
			}
		case reflect.Slice:
			for i := range v.Len() {
				add(fmt.Sprintf("%s[%d]", path, i), v.Index(i), owned)
			}
		case reflect.Map:
			for key, item := range v.Seq2() {
				add(fmt.Sprintf("%s[%v]", path, key), item, owned)
			}
		default:
			all = append(all, fmt.Sprintf("%s = %v", path, v))
		}
	}
	add("", reflect.ValueOf(model), true)
	slices.Sort(all)
	return all
}
