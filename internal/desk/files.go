package desk

import (
	"context"
	"errors"
	"path"
	"regexp"
	"strings"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/graph"
)

// maxFileText is the limit of a file that is edited, in characters.
const maxFileText = 10 << 20

// The kinds of definition.
const (
	KindProcess  = "process"
	KindDecision = "decision"
	KindForm     = "form"
)

// KindOf returns "" for a file that is not a model, a decision or a form.
func KindOf(name string) string {
	name = strings.NewReplacer(".bpmn20.xml", ".bpmn", ".bpmn.xml", ".bpmn", ".dmn11.xml", ".dmn", ".dmn.xml", ".dmn").
		Replace(strings.ToLower(name))
	if kind := strings.TrimPrefix(path.Ext(name), "."); kind == "bpmn" || kind == "dmn" || kind == "form" {
		return kind
	}
	return ""
}

// CheckFile refuses a name or a text that cannot be stored as a model's. It does not read the model.
func CheckFile(name, text string) error {
	if KindOf(name) == "" || name != baseName(name) {
		return invalid("the name %.80q must end in .bpmn, .dmn or .form, and have no folder", name)
	}
	return errors.Join(checkText("the name", name, maxName), checkText("the content", text, maxFileText))
}

var declaredEncoding = regexp.MustCompile(`^(\x{FEFF}?\s*<\?xml[^>]*?encoding\s*=\s*["'])[^"']*`)

// AsUTF8 makes a file of XML that has been read as text, and may still declare the encoding that it had.
func AsUTF8(text string) []byte {
	return declaredEncoding.ReplaceAll([]byte(text), []byte("${1}UTF-8"))
}

// ForModeller returns a workspace in which the actor may publish.
func (d *Desk) ForModeller(ctx context.Context, actor access.Actor, workspace string) (*Workspace, error) {
	return d.enter(ctx, actor, workspace, access.Deploy)
}

// Latest returns the newest version of a definition, or fault.ErrNotFound for what is not published.
func (d *Desk) Latest(ctx context.Context, ws *Workspace, kind, key string, withData bool) (int, File, error) {
	asking, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	version, file, err := d.engine(ws).Latest(asking, kind, key, withData)
	if kind != KindForm || ws.Engine.Kind == Builtin {
		return version, file, fromEngine(err)
	}
	form, err := readForm(ctx, d.db, ws.Key, key)
	if err != nil {
		return 0, File{}, err
	}
	if form == nil {
		return 0, File{}, fault.New(fault.ErrNotFound, "no form %.80q is published", key)
	}
	return 0, File{Data: form.JSON}, nil
}

// ProcessesIn compiles a file as the workspace's engine would. A faulty one gives what can be read of it.
func (ws *Workspace) ProcessesIn(f File) []*graph.Process {
	if KindOf(f.Name) != "bpmn" {
		return nil
	}
	model, _ := graph.Compile(f.Name, f.Data, graph.Options{Dialect: ws.Engine.Dialect()})
	if model == nil {
		return nil
	}
	return model.Processes
}
