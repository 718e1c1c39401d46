package drafts

import (
	"context"
	"errors"
	"slices"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/desk"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/spelling"
)

// WorkspaceCheck compares what a workspace refers to and has published with what its engine has.
type WorkspaceCheck struct {
	Missing  []MissingDefinition `json:"missing"`
	Replaced []int64             `json:"replaced" doc:"The drafts whose last publication is not, or not wholly, what is live."`
}

// MissingDefinition is a reference to something that is not published.
type MissingDefinition struct {
	From  string `json:"from" enum:"workspace,type,draft"`
	Name  string `json:"name" doc:"Of the workspace, ticket type or draft that refers to it."`
	Kind  string `json:"kind" enum:"process,decision,form"`
	Key   string `json:"key"`
	Meant string `json:"meant,omitempty" doc:"A published id with nearly the same spelling."`
}

// CheckWorkspace asks the engine about the workspace's process, its ticket types and its published drafts.
func (s *Service) CheckWorkspace(ctx context.Context, actor access.Actor, workspace string) (WorkspaceCheck, error) {
	check := WorkspaceCheck{Missing: []MissingDefinition{}, Replaced: []int64{}}
	ws, err := s.Desk.ForModeller(ctx, actor, workspace)
	if err != nil {
		return check, err
	}
	types, err := s.Desk.Types(ctx, access.System, workspace)
	if err != nil {
		return check, err
	}
	uses := []MissingDefinition{{From: "workspace", Name: ws.Name, Kind: desk.KindProcess, Key: ws.ProcessKey}}
	for _, t := range types {
		uses = append(uses, MissingDefinition{From: "type", Name: t.Name, Kind: desk.KindProcess, Key: t.ProcessKey})
	}
	c := s.catalog(ws)
	err = s.eachPublished(ctx, workspace, func(draft Draft) error {
		ids, processes := contents(ws, draft.file())
		if live, err := c.isLive(ctx, draft.file(), ids); err != nil || !live {
			check.Replaced = append(check.Replaced, draft.ID)
			return err
		}
		for _, ref := range referencesOf(processes) {
			uses = append(uses, MissingDefinition{From: "draft", Name: draft.Name, Kind: ref.kind, Key: ref.key})
		}
		return nil
	})
	if err != nil {
		return check, err
	}
	for _, use := range uses {
		if use.Key == "" || slices.Contains(check.Missing, use) {
			continue
		}
		published, err := c.has(ctx, definitionID{use.Kind, use.Key})
		if err != nil {
			return check, err
		}
		if !published {
			check.Missing = append(check.Missing, use)
		}
	}
	for i, use := range check.Missing {
		check.Missing[i].Meant = c.closest(definitionID{use.Kind, use.Key})
	}
	return check, nil
}

// isLive reports whether a file holds the latest version of all that it defines.
func (c *catalog) isLive(ctx context.Context, f desk.File, ids []definitionID) (bool, error) {
	for _, id := range ids[:min(len(ids), maxLookups)] {
		_, live, err := c.desk.Latest(ctx, c.ws, id.kind, id.key, true)
		if err != nil && !errors.Is(err, fault.ErrNotFound) {
			return false, err
		}
		if c.published[id] = err == nil; !sameFile(f, live) {
			return false, nil
		}
	}
	return true, nil
}

// closest looks among the definitions that the catalog has seen to be published.
func (c *catalog) closest(missing definitionID) string {
	var keys []string
	for id, published := range c.published {
		if published && id.kind == missing.kind {
			keys = append(keys, id.key)
		}
	}
	return spelling.Closest(missing.key, slices.Values(keys))
}
