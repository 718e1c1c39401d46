package desk

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"unicode/utf8"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/xmltree"
)

// The kinds of definition.
const (
	KindProcess  = "process"
	KindDecision = "decision"
	KindForm     = "form"
)

// definitionID names all versions of a definition.
type definitionID struct{ kind, key string }

// LiveDefinition is the version of a definition that new instances use.
type LiveDefinition struct {
	Kind    string   `json:"kind" enum:"process,decision,form"`
	Key     string   `json:"key" doc:"The id in the file."`
	Version int      `json:"version" doc:"It is 0 for a form on a remote engine."`
	File    string   `json:"file" doc:"The name under which it was deployed, if the engine tells it."`
	Drafts  []string `json:"drafts" doc:"The drafts whose last publication it is."`
	Content string   `json:"content,omitempty" doc:"Left out if it is that of the definition before."`
}

// catalog answers what is live in a workspace, and asks its engine each question once.
type catalog struct {
	desk      *Desk
	ws        *Workspace
	published map[definitionID]bool
}

func (d *Desk) catalog(ws *Workspace) *catalog { return &catalog{d, ws, map[definitionID]bool{}} }

// latest returns fault.ErrNotFound for what is not published.
func (c *catalog) latest(ctx context.Context, id definitionID, withData bool) (int, File, error) {
	asking, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	version, file, err := c.desk.engine(c.ws).Latest(asking, id.kind, id.key, withData)
	if id.kind != KindForm || c.ws.Engine.Kind == Builtin {
		return version, file, fromEngine(err)
	}
	form, err := readForm(ctx, c.desk.db, c.ws.Key, id.key)
	if err != nil {
		return 0, File{}, err
	}
	if form == nil {
		return 0, File{}, fault.New(fault.ErrNotFound, "no form %.80q is published", id.key)
	}
	return 0, File{Data: form.JSON}, nil
}

func (c *catalog) has(ctx context.Context, id definitionID) (bool, error) {
	if has, asked := c.published[id]; asked {
		return has, nil
	}
	_, _, err := c.latest(ctx, id, false)
	if err != nil && !errors.Is(err, fault.ErrNotFound) {
		return false, err
	}
	c.published[id] = err == nil
	return err == nil, nil
}

// contents returns what a file defines and, for BPMN, its processes. A faulty file gives what can be read of it.
func contents(ws *Workspace, f File) (ids []definitionID, processes []*graph.Process) {
	switch kindOf(f.Name) {
	case "bpmn":
		if model, _ := graph.Compile(f.Name, f.Data, graph.Options{Dialect: ws.Engine.dialect()}); model != nil {
			processes = model.Processes
		}
		for _, p := range processes {
			ids = append(ids, definitionID{KindProcess, p.ID})
		}
	case "dmn":
		if root, err := xmltree.Parse(f.Data); err == nil {
			for _, x := range root.Children {
				if x.Is(root.Space, "decision") || x.Is(root.Space, "decisionService") {
					ids = append(ids, definitionID{KindDecision, x.Attr("id")})
				}
			}
		}
	case "form":
		var form struct{ ID string }
		if json.Unmarshal(normalised(f.Data), &form) == nil {
			ids = append(ids, definitionID{KindForm, form.ID})
		}
	}
	return slices.DeleteFunc(ids, func(id definitionID) bool { return id.key == "" }), processes
}

// normalised removes from a file what storing it may change.
func normalised(data []byte) []byte {
	data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\uFEFF")))
	var compact bytes.Buffer
	if json.Compact(&compact, data) == nil {
		return compact.Bytes()
	}
	return data
}

func sameFile(a, b File) bool { return bytes.Equal(normalised(a.Data), normalised(b.Data)) }

func (draft *Draft) file() File { return File{draft.Name, AsUTF8(draft.Content)} }

// eachPublished calls fn with the revision that each draft published last, one at a time.
func (d *Desk) eachPublished(ctx context.Context, workspace string, fn func(Draft) error) error {
	drafts, err := db.All(ctx, d.db, scanDraft,
		draftSelect+"''"+draftFrom+"r.revision = d.published ORDER BY d.name", workspace)
	if err != nil {
		return err
	}
	for _, listed := range drafts {
		draft, err := readDraft(ctx, d.db, workspace, listed.ID, listed.Revision)
		if errors.Is(err, fault.ErrNotFound) {
			continue // it has just been deleted
		}
		if err == nil {
			err = fn(draft)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Live asks the engine for what publishing a draft's latest revision would replace.
func (d *Desk) Live(ctx context.Context, actor access.Actor, workspace string, id int64) ([]LiveDefinition, error) {
	ws, err := d.enter(ctx, actor, workspace, access.Deploy)
	if err != nil {
		return nil, err
	}
	draft, err := readDraft(ctx, d.db, workspace, id, 0)
	if err != nil {
		return nil, err
	}
	live, files := []LiveDefinition{}, []File{}
	ids, _ := contents(ws, draft.file())
	for _, id := range ids[:min(len(ids), maxLookups)] {
		version, file, err := d.catalog(ws).latest(ctx, id, true)
		if errors.Is(err, fault.ErrNotFound) {
			continue
		} else if err != nil {
			return nil, err
		}
		definition := LiveDefinition{id.kind, id.key, version, file.Name, []string{}, asText(file.Data)}
		if n := len(files); n > 0 && sameFile(file, files[n-1]) {
			definition.Content, file = "", files[n-1]
		}
		live, files = append(live, definition), append(files, file)
	}
	if len(live) == 0 {
		return live, nil
	}
	return live, d.eachPublished(ctx, workspace, func(other Draft) error {
		published := other.file()
		for i, file := range files {
			if other.Kind == draft.Kind && sameFile(published, file) {
				live[i].Drafts = append(live[i].Drafts, other.Name)
			}
		}
		return nil
	})
}

// asText converts XML that was deployed in another encoding than UTF-8.
func asText(data []byte) string {
	if !utf8.Valid(data) {
		if root, err := xmltree.Parse(data); err == nil {
			data = root.Bytes()
		}
	}
	return string(data)
}
