package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/potok/potok/internal/lang/dmn"
	"github.com/potok/potok/internal/scenario"
	"github.com/potok/potok/internal/value"
	"github.com/potok/potok/internal/xmltree"
)

// readLocal returns a file, cut just past the largest size that any reader takes.
func readLocal(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return xmltree.ReadAll(f)
}

// asUTF8 converts text that begins with a byte order mark, as Windows saves it.
func asUTF8(data []byte) []byte {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return text
}

func hasEnding(path string, endings ...string) bool {
	return slices.ContainsFunc(endings, func(e string) bool { return strings.HasSuffix(strings.ToLower(path), e) })
}

func isDecisionFile(path string) bool { return hasEnding(path, ".dmn", ".dmn11.xml", ".dmn.xml") }
func isFormFile(path string) bool     { return hasEnding(path, ".form") }

func isDeployable(path string) bool {
	return hasEnding(path, ".bpmn", ".bpmn20.xml") || isDecisionFile(path) || isFormFile(path)
}

// expandFolders replaces each folder with the models, decisions and forms below it.
func expandFolders(paths []string) (files []string, err error) {
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			files = append(files, path)
			continue
		}
		before := len(files)
		err := fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && isDeployable(name) {
				files = append(files, filepath.Join(path, name))
			}
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		if len(files) == before {
			return nil, fmt.Errorf("%s holds no .bpmn, .dmn or .form file", path)
		}
	}
	return files, nil
}

// compileDecisions compiles files that may import each other.
func compileDecisions(paths []string, opts dmn.Options) ([]*dmn.Model, error) {
	var files []dmn.File
	for _, path := range paths {
		data, err := readLocal(path)
		if err != nil {
			return nil, err
		}
		files = append(files, dmn.File{Name: path, Data: data})
	}
	return dmn.Compile(files, opts)
}

// compileFlags say how the local commands compile a file.
type compileFlags struct {
	Dialect   string `enum:"bpmn,camunda7,camunda8" default:"bpmn" help:"The meaning of a file with no vendor's marks: bpmn, camunda7 or camunda8."`
	NoScripts bool   `help:"Do not run JavaScript: a script task becomes a job."`
}

func (f compileFlags) decisionOptions() dmn.Options {
	return dmn.Options{Dialect: dmn.Dialect(f.Dialect), NoScripts: f.NoScripts}
}

// inputFlags give the local commands their variables.
type inputFlags struct {
	Var     []string `sep:"none" placeholder:"NAME=VALUE" help:"Set a variable. The value is JSON if it parses, else text."`
	VarFile string   `placeholder:"FILE" help:"Read variables from a JSON object. --var overrides them."`
}

func (f inputFlags) variables() (value.Vars, error) {
	vars := value.Vars{}
	if f.VarFile != "" {
		data, err := readLocal(f.VarFile)
		if err != nil {
			return nil, err
		}
		if len(data) > xmltree.MaxBytes {
			return nil, fmt.Errorf("%s is larger than the limit of %d MiB", f.VarFile, xmltree.MaxBytes>>20)
		}
		if err := json.Unmarshal(asUTF8(data), &vars); err != nil || vars == nil {
			return nil, fmt.Errorf(`%s is not a JSON object such as {"amount": 120}: %w`, f.VarFile,
				cmp.Or(err, errors.New("it is null")))
		}
	}
	return vars, assignAll(vars, "--var", f.Var)
}

// assignAll reads the NAME=VALUE arguments of a flag into vars.
func assignAll(vars value.Vars, flag string, assignments []string) error {
	for _, assignment := range assignments {
		name, text, ok := strings.Cut(assignment, "=")
		name = strings.TrimSpace(name)
		if !ok || name == "" {
			return fmt.Errorf("%s %q: write NAME=VALUE", flag, assignment)
		}
		vars[name] = scenario.ParseValue(text)
	}
	for name, v := range vars {
		if err := value.Check(name, v); err != nil {
			return err
		}
	}
	return nil
}

// printLine prints v as one line of JSON.
func printLine(con *console, v any) error {
	enc := json.NewEncoder(con.out)
	enc.SetEscapeHTML(false)
	return enc.Encode(v)
}

// quoteAll joins words as a scenario writes them.
func quoteAll(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = scenario.Quote(word)
	}
	return strings.Join(quoted, " ")
}
