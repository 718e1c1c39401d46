package drafts

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"unicode/utf8"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/desk"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/xmltree"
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
	desk      *desk.Desk
	ws        *desk.Workspace
	published map[definitionID]bool
}

func (s *Service) catalog(ws *desk.Workspace) *catalog {
	return &catalog{s.Desk, ws, map[definitionID]bool{}}
}

func (c *catalog) has(ctx context.Context, id definitionID) (bool, error) {
	if has, asked := c.published[id]; asked {
		return has, nil
	}
	_, _, err := c.desk.Latest(ctx, c.ws, id.kind, id.key, false)
	if err != nil && !errors.Is(err, fault.ErrNotFound) {
		return false, err
	}
	c.published[id] = err == nil
	return err == nil, nil
}

// contents returns what a file defines and, for BPMN, its processes. A faulty file gives what can be read of it.
func contents(ws *desk.Workspace, f desk.File) (ids []definitionID, processes []*graph.Process) {
	switch desk.KindOf(f.Name) {
	case "bpmn":
		processes = ws.ProcessesIn(f)
		for _, p := range processes {
			ids = append(ids, definitionID{desk.KindProcess, p.ID})
		}
	case "dmn":
		if root, err := xmltree.Parse(f.Data); err == nil {
			for _, x := range root.Children {
				if x.Is(root.Space, "decision") || x.Is(root.Space, "decisionService") {
					ids = append(ids, definitionID{desk.KindDecision, x.Attr("id")})
				}
			}
		}
	case "form":
		var form struct{ ID string }
		if json.Unmarshal(normalised(f.Data), &form) == nil {
			ids = append(ids, definitionID{desk.KindForm, form.ID})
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

func sameFile(a, b desk.File) bool { return bytes.Equal(normalised(a.Data), normalised(b.Data)) }

func (draft *Draft) file() desk.File {
	return desk.File{Name: draft.Name, Data: desk.AsUTF8(draft.Content)}
}

// eachPublished calls fn with the revision that each draft published last, one at a time.
func (s *Service) eachPublished(ctx context.Context, workspace string, fn func(Draft) error) error {
	drafts, err := db.All(ctx, s.DB, scanDraft,
		draftSelect+"''"+draftFrom+"r.revision = d.published ORDER BY d.name", workspace)
	if err != nil {
		return err
	}
	for _, listed := range drafts {
		draft, err := readDraft(ctx, s.DB, workspace, listed.ID, listed.Revision)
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
func (s *Service) Live(ctx context.Context, actor access.Actor, workspace string, id int64) ([]LiveDefinition, error) {
	ws, err := s.Desk.ForModeller(ctx, actor, workspace)
	if err != nil {
		return nil, err
	}
	draft, err := readDraft(ctx, s.DB, workspace, id, 0)
	if err != nil {
		return nil, err
	}
	live, files := []LiveDefinition{}, []desk.File{}
	ids, _ := contents(ws, draft.file())
	for _, id := range ids[:min(len(ids), maxLookups)] {
		version, file, err := s.Desk.Latest(ctx, ws, id.kind, id.key, true)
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
	return live, s.eachPublished(ctx, workspace, func(other Draft) error {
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
