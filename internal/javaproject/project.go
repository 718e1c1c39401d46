// Package javaproject reads the sources of an application that embeds Camunda 7, and
// finds what keeps it from moving to Potok's starter. It matches text, and compiles nothing.
package javaproject

import (
	"bytes"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/potok/potok/bpmn"
)

// maxSource is the size of the largest file that is read. Larger ones are data.
const maxSource = 8 << 20

// Project is what a folder holds.
type Project struct {
	// Embeds says that it is built on Camunda's engine or on the starter, unlike one that only has workers.
	Embeds bool
	// Files are all but what a build has made or fetched.
	Files []string
	// Obstacles are in the order of Files.
	Obstacles bpmn.Problems

	words map[string]bool
}

var (
	buildFiles = []string{"pom.xml", "build.gradle", "build.gradle.kts"}
	engineJar  = regexp.MustCompile(
		`(camunda-bpm-spring-boot-starter(-rest|-webapp(-ee)?)?|camunda-engine(-spring(-6)?|` +
			`-cdi(-jakarta)?)?|camunda-bpm-quarkus-engine|potok-spring-boot-starter|potok-engine)[^\w-]`)
	engineImport = regexp.MustCompile(`import\s+org\.camunda\.bpm\.engine\.(delegate\.|\w+Service\b|ProcessEngine\b)`)
	word         = regexp.MustCompile(`[\pL\pN_]+`)
)

// Read reads a folder and all below it.
func Read(folder fs.FS) (*Project, error) {
	p := &Project{words: map[string]bool{}}
	return p, fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case !entry.IsDir():
			p.Files = append(p.Files, name)
			return p.read(folder, name)
		case name != "." && isMade(folder, name):
			return fs.SkipDir
		}
		return nil
	})
}

// isMade reports whether a folder holds what a tool has made or fetched.
func isMade(folder fs.FS, dir string) bool {
	switch name := path.Base(dir); name {
	case "target", "build", "out", "bin":
		return slices.ContainsFunc(buildFiles, func(file string) bool {
			_, err := fs.Stat(folder, path.Join(path.Dir(dir), file))
			return err == nil
		})
	default:
		return name == "node_modules" || strings.HasPrefix(name, ".")
	}
}

func (p *Project) read(folder fs.FS, name string) error {
	kind := kindOf(name)
	if kind == other {
		return nil
	}
	if info, err := fs.Stat(folder, name); err != nil || !info.Mode().IsRegular() || info.Size() > maxSource {
		return err
	}
	data, err := fs.ReadFile(folder, name)
	if err != nil {
		return err
	}
	text := withoutComments(kind, data)
	p.Embeds = p.Embeds || kind == build && engineJar.Match(text) || kind == code && engineImport.Match(text)
	if kind == code || kind == configuration {
		for _, w := range word.FindAll(bytes.ToLower(text), -1) {
			p.words[string(w)] = true
		}
	}
	p.Obstacles = append(p.Obstacles, obstaclesIn(name, kind, text)...)
	return nil
}

// Mentions reports whether the code or the configuration has a name, in any case.
// That holds for every class and bean that the project defines.
func (p *Project) Mentions(name string) bool { return p.words[strings.ToLower(name)] }

// kind is what a file is to a project.
type kind uint8

const (
	other kind = iota
	build
	code
	configuration
	processModel
	caseModel
)

func kindOf(name string) kind {
	name = strings.ToLower(path.Base(name))
	ends := func(endings ...string) bool {
		return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(name, ending) })
	}
	switch {
	case slices.Contains(buildFiles, name) || name == "libs.versions.toml":
		return build
	case ends(".java", ".kt", ".groovy", ".scala"):
		return code
	case ends(".bpmn", ".bpmn20.xml"):
		return processModel
	case ends(".cmmn", ".cmmn10.xml", ".cmmn11.xml"):
		return caseModel
	case ends(".xml", ".properties", ".yml", ".yaml") && !ends(".dmn11.xml", ".dmn.xml"):
		return configuration
	}
	return other
}

var (
	// It matches quoted text too, in which nothing begins a comment.
	codeComment = regexp.MustCompile(`"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|//.*|(?s:/\*.*?\*/)`)
	textComment = regexp.MustCompile(`(?s:<!--.*?-->)|(?m:^[ \t]*(#|//).*)`)
)

// withoutComments keeps the lines where they are.
func withoutComments(k kind, data []byte) []byte {
	comment := textComment
	if k == code {
		comment = codeComment
	}
	return comment.ReplaceAllFunc(data, func(match []byte) []byte {
		if match[0] == '"' || match[0] == '\'' {
			return match
		}
		return bytes.Repeat([]byte{'\n'}, bytes.Count(match, []byte{'\n'}))
	})
}
