package main

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/potok/potok/internal/lang/dmn"
	"github.com/potok/potok/internal/lang/expr"
	"github.com/potok/potok/internal/lang/feel"
	"github.com/potok/potok/internal/xmltree"
)

// runFile yields each case's id with the reason it failed, or nil. XML that is
// not a test file has no cases.
func runFile(path string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		data, err := os.ReadFile(path)
		var root *xmltree.Element
		if err == nil {
			root, err = xmltree.Parse(data)
		}
		if err != nil {
			yield("(whole file)", err)
			return
		}
		if root.Name != "testCases" {
			return
		}
		model, loadErr := loadModel(filepath.Dir(path), strings.TrimSpace(root.Child(root.Space, "modelName").Text()))
		for i, c := range slices.Collect(root.All(root.Space, "testCase")) {
			err := loadErr
			if model != nil {
				err = runCase(model, c)
			}
			if !yield(cmp.Or(c.Attr("id"), fmt.Sprint("#", i+1)), err) {
				return
			}
		}
	}
}

// loadModel compiles a folder's models together and returns the named one. A
// fault in one decision fails only the cases that need it.
func loadModel(dir, name string) (*dmn.Model, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var files []dmn.File
	for _, entry := range entries {
		if strings.EqualFold(filepath.Ext(entry.Name()), ".dmn") {
			data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
			if err != nil {
				return nil, err
			}
			files = append(files, dmn.File{Name: entry.Name(), Data: data})
		}
	}
	models, err := dmn.Compile(files, dmn.Options{KeepFaulty: true})
	for _, m := range models {
		if m.File == name || m.Name == name || len(files) == 1 {
			return m, nil
		}
	}
	return nil, cmp.Or(err, fmt.Errorf("the folder has no model %q", name))
}

func runCase(m *dmn.Model, c *xmltree.Element) error {
	inputs := new(feel.Context)
	for node := range c.All(c.Space, "inputNode") {
		v, err := readValue(node)
		if err != nil {
			return err
		}
		inputs.Set(node.Attr("name"), v)
	}
	var failures []error
	results := slices.Collect(c.All(c.Space, "resultNode"))
	for _, node := range results {
		if err := checkResult(m, c, node, inputs); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", node.Attr("name"), err))
		}
	}
	if len(results) == 0 {
		return errors.New("the case expects nothing")
	}
	return errors.Join(failures...)
}

// checkResult compares values. An evaluation that fails gives null, as in DMN;
// one that could not compile passes only where the case expects an error.
func checkResult(m *dmn.Model, c, node *xmltree.Element, inputs *feel.Context) error {
	want, err := readValue(node.Child(node.Space, "expected"))
	if err != nil {
		return err
	}
	name := node.Attr("name")
	target := name
	if c.Attr("type") == "decisionService" {
		target = cmp.Or(c.Attr("invocableName"), name)
	}
	all := slices.Concat(m.Decisions, m.Services)
	i := slices.IndexFunc(all, func(d *dmn.Decision) bool { return d.Name == target })
	if i < 0 {
		return fmt.Errorf("the model has no decision or service %q", target)
	}
	env := expr.Static{Time: time.Now()}
	got, err := all[i].Evaluate(env, inputs)
	if outputs, ok := got.(*feel.Context); ok && target != name && all[i].Outputs() > 1 {
		got, _ = outputs.Get(name)
	}
	_, faulty := errors.AsType[dmn.Problem](err)
	ev := &feel.Eval{Env: env, Mode: feel.Standard}
	switch {
	case err != nil && (want != nil || faulty && node.Attr("errorResult") != "true"):
		return err
	case !same(got, want):
		return fmt.Errorf("got %.300s, want %.300s", show(ev, got), show(ev, want))
	}
	return nil
}

func show(ev *feel.Eval, v feel.Value) (text string) {
	defer ev.Recover(new(error))
	return fmt.Sprintf("%s %s", feel.KindOf(v), ev.Text(v))
}
