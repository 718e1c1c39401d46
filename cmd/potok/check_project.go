package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/potok/potok/bpmn"
	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/javaproject"
	"github.com/potok/potok/internal/soundness"
)

// subject is a file to check.
type subject struct {
	file string
	// project is the Java application that the file belongs to, or nil.
	project   *javaproject.Project
	obstacles bpmn.Problems
}

// subjectsOf expands folders. Of a Java application it takes the models, and each file that stands in the way.
func subjectsOf(paths []string) (subjects []subject, err error) {
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			project, err := javaproject.Read(os.DirFS(path))
			if err != nil {
				return nil, fmt.Errorf("%s: %w", path, err)
			}
			if found := subjectsIn(path, project); project.Embeds && len(found) > 0 {
				subjects = append(subjects, found...)
				continue
			}
		}
		files, err := expandFolders([]string{path})
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			subjects = append(subjects, subject{file: file})
		}
	}
	return subjects, nil
}

func subjectsIn(folder string, project *javaproject.Project) (subjects []subject) {
	obstacles := map[string]bpmn.Problems{}
	for _, p := range project.Obstacles {
		name := p.File
		p.File = filepath.Join(folder, name)
		obstacles[name] = append(obstacles[name], p)
	}
	for _, name := range project.Files {
		if isDeployable(name) || obstacles[name] != nil {
			subjects = append(subjects, subject{filepath.Join(folder, name), project, obstacles[name]})
		}
	}
	return subjects
}

// isSource reports whether s is a part of an application that is not deployed.
func (s subject) isSource() bool { return s.project != nil && !isDeployable(s.file) }

func checkSource(s subject) checked {
	return checked{File: s.file, OK: s.obstacles.Err() == nil, Soundness: soundness.Unknown, Problems: s.obstacles}
}

// checkServed refuses a model that calls, within a step, what nothing will answer. p is compiled without
// an application, so that its Java names are listed.
func (c *checkCmd) checkServed(r *checked, p *graph.Process, project *javaproject.Project) {
	calls := p.Functions()
	if project != nil {
		for _, job := range p.JobTypes() {
			if job.Kind == graph.JavaJob && !job.Dynamic {
				calls = append(calls, graph.Function{Name: job.Type, Elements: job.Elements})
			}
		}
	}
	for _, call := range calls {
		at := strings.Join(call.Elements, ", ")
		switch {
		case slices.Contains(c.Function, call.Name):
		case project == nil && !c.Starter:
			r.refuseCall(call, fmt.Sprintf("nothing will serve %s, so an instance fails at %s. If a Java application "+
				"deploys the model, check its folder or give --starter; if a Go program registers it, give --function",
				call.Name, at))
		case project != nil && !call.StandsIn && !project.Mentions(ownerOf(call.Name)):
			r.refuseCall(call, fmt.Sprintf("nothing in the project is named %s, so an instance fails at %s. "+
				"If a library has it, give --function %s", ownerOf(call.Name), at, call.Name))
		}
	}
}

// ownerOf returns the class in "package.Class", and the bean in "bean.method".
func ownerOf(name string) string {
	parts := strings.FieldsFunc(name, func(r rune) bool { return strings.ContainsRune(".$:", r) })
	if len(parts) == 0 {
		return name
	}
	if last := parts[len(parts)-1]; last[0] >= 'A' && last[0] <= 'Z' {
		return last
	}
	return parts[0]
}

func (r *checked) refuseCall(call graph.Function, message string) {
	r.unserved = true
	r.Problems = append(r.Problems, bpmn.Problem{
		File: r.File, Severity: bpmn.Error, Code: "unserved", Element: call.Elements[0], Message: message,
	})
}
