package main

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/potok/potok/conformance/internal/lockstep"
	"github.com/potok/potok/conformance/internal/survey"
	"github.com/potok/potok/internal/testenv/peer"
)

// comparer starts each engine when it is first needed.
type comparer struct {
	opts           options
	camunda, potok *peer.Server
	importing      *importing // nil without --import
}

type result struct {
	path       string
	model      *survey.Model
	recording  *lockstep.Recording
	difference *lockstep.Difference
	imports    lockstep.Imports
}

func (c *comparer) close() {
	for _, s := range []*peer.Server{c.camunda, c.potok} {
		if s != nil {
			s.Stop()
		}
	}
}

func (c *comparer) reference(ctx context.Context) (_ lockstep.Engine, err error) {
	if c.opts.Camunda != "" {
		return lockstep.Engine(strings.TrimSuffix(c.opts.Camunda, "/")), nil
	}
	if c.camunda == nil {
		if c.camunda, err = peer.StartCamunda7(ctx,
			peer.Camunda7Options{Database: c.importing.jdbc(), Args: []string{"--max-activities=2000"}}); err != nil {
			return "", err
		}
	}
	return lockstep.Engine(c.camunda.EngineREST()), nil
}

func (c *comparer) candidate(ctx context.Context) (_ lockstep.Engine, err error) {
	switch {
	case c.opts.Self:
		return c.reference(ctx)
	case c.opts.Potok != "":
		return lockstep.Engine(strings.TrimSuffix(c.opts.Potok, "/")), nil
	case c.potok == nil:
		if c.potok, err = peer.StartPotok(ctx, c.importing.potok("--no-timers")); err != nil {
			return "", err
		}
	}
	return lockstep.Engine(c.potok.EngineREST()), nil
}

func (c *comparer) compare(ctx context.Context, src source) (r result, err error) {
	r = result{path: src.path, model: survey.Build(src.folder.Bundle(src.file))}
	if r.recording, err = c.recording(ctx, r.model); err != nil {
		return r, err
	}
	if !r.recording.Ended() && len(r.model.Files) > 1 {
		// The fault may be a callee's, so try with stand-ins for all of them.
		r.model = survey.Build(survey.Folder{}.Bundle(src.file))
		if r.recording, err = c.recording(ctx, r.model); err != nil {
			return r, err
		}
	}
	if c.opts.Record {
		return r, nil
	}
	engine, err := c.candidate(ctx)
	if err != nil {
		return r, err
	}
	r.difference, err = lockstep.Replay(ctx, engine, r.model, r.recording)
	if err == nil && r.difference == nil && c.importing != nil {
		err = c.compareImports(ctx, engine, &r)
	}
	if err != nil && ctx.Err() == nil && c.potok != nil {
		// Potok crashed, hung or kept the model. That fails this model, and the next gets a fresh one.
		log := slices.Collect(strings.Lines(c.potok.Log()))
		r.difference = &lockstep.Difference{
			Kind: "breakdown", Got: []string{err.Error(), strings.Join(log[:min(len(log), 40)], "")},
		}
		c.potok.Stop()
		c.potok, err = nil, nil
	}
	return r, err
}

// recording returns what Camunda does with a model, from the cache if it is there.
func (c *comparer) recording(ctx context.Context, model *survey.Model) (*lockstep.Recording, error) {
	hash := sha256.New()
	for _, f := range model.Files {
		fmt.Fprintf(hash, "%q %q\n", f.Name, f.Data)
	}
	path := filepath.Join(c.opts.Cache, fmt.Sprintf("v%d-%x.json", lockstep.Version, hash.Sum(nil)[:16]))
	if c.opts.Cache != "" {
		// An entry that is missing or cut short is made again.
		var rec lockstep.Recording
		if data, err := os.ReadFile(path); err == nil && json.Unmarshal(data, &rec) == nil {
			return &rec, nil
		}
	}
	engine, err := c.reference(ctx)
	if err != nil {
		return nil, err
	}
	rec, err := lockstep.Record(ctx, engine, model)
	if err != nil || c.opts.Cache == "" {
		return rec, err
	}
	data, err := json.Marshal(rec)
	if err != nil {
		return nil, err
	}
	return rec, errors.Join(os.MkdirAll(c.opts.Cache, 0o777), os.WriteFile(path, data, 0o666))
}
