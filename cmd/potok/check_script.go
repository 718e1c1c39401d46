package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/core/memory"
	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/scenario"
	"github.com/potok/potok/internal/soundness"
)

// maxChoices ends the record of a loop that has no wait in it.
const maxChoices = 1_000

// rehearsal plays the run of a finding on the engine, and writes down each
// command with the choices that it took. What it writes is thus known to play.
type rehearsal struct {
	*scenario.Memory
	player  *scenario.Player
	choices map[string][][]string
	chosen  []string // since the last command
	lines   []string
}

func (c *checkCmd) writeScript(con *console, result checked, finding soundness.Finding) error {
	i := slices.IndexFunc(result.model.Processes, func(p *graph.Process) bool { return p.ID == finding.Process })
	play := finding.Play(result.model.Processes[i])
	r := &rehearsal{Memory: c.sandbox(func(string, string) {}), choices: play.Choices}
	r.player = scenario.NewPlayer(r)
	r.player.Read = func(string) ([]byte, error) { return readLocal(result.File) }
	r.lines = []string{"# " + strings.Join(strings.Fields(finding.Message), " ")}

	err := r.perform(relativeTo(c.ScriptOut, result.File), finding.Process, play)
	switch {
	case err != nil:
		note := "The run stops short of the finding, usually for want of a variable: " + strings.Join(strings.Fields(err.Error()), " ")
		r.lines = append(r.lines, "# "+note)
		fmt.Fprintln(con.err, note)
	case r.player.State() == "waiting":
		r.lines = append(r.lines, "expect at "+quoteAll(r.player.Waiting()...))
	default:
		r.lines = append(r.lines, "expect "+r.player.State())
	}
	if err := os.WriteFile(c.ScriptOut, []byte(strings.Join(r.lines, "\n")+"\n"), 0o644); err != nil {
		return err
	}
	fmt.Fprintf(con.err, "Wrote %s. Play it with: potok run --script %[1]s\n", c.ScriptOut)
	return nil
}

// relativeTo returns the path by which a script names a file.
func relativeTo(script, file string) string {
	folder, _ := filepath.Abs(filepath.Dir(script))
	file, _ = filepath.Abs(file)
	if relative, err := filepath.Rel(folder, file); err == nil {
		file = relative
	}
	return filepath.ToSlash(file)
}

func quoteAll(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = scenario.Quote(word)
	}
	return strings.Join(quoted, " ")
}

func (r *rehearsal) perform(file, process string, play soundness.Play) error {
	start := quoteAll("start", process)
	if play.Start != "" {
		start += " --event=" + scenario.Quote(play.Start)
	}
	commands := []func() string{func() string { return quoteAll("deploy", file) }, func() string { return start }}
	for _, act := range play.Acts {
		commands = append(commands, func() string { return r.command(act) })
	}
	for _, command := range commands {
		if err := r.do(command()); err != nil {
			return err
		}
		// The check knows nothing of listeners, but each holds its token until its job is done.
		for job, ok := r.listener(); ok; job, ok = r.listener() {
			if err := r.do(quoteAll("complete", job.Element)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *rehearsal) listener() (core.Job, bool) {
	for _, job := range memory.Sorted(r.player.Jobs) {
		if job.Listener != "" {
			return job, true
		}
	}
	return core.Job{}, false
}

// command returns the line that brings an act about, as things stand.
func (r *rehearsal) command(act soundness.Act) string {
	switch act.Raises {
	case graph.Error:
		return quoteAll("throw", act.Element, act.Code)
	case graph.Escalation:
		return quoteAll("escalate", act.Element, act.Code)
	}
	if slices.ContainsFunc(memory.Sorted(r.player.Jobs), func(j core.Job) bool { return j.Element == act.Element }) ||
		slices.ContainsFunc(memory.Sorted(r.player.Tasks), func(t core.Task) bool { return t.Element == act.Element }) {
		return quoteAll("complete", act.Element)
	}
	return quoteAll("trigger", act.Element)
}

func (r *rehearsal) do(line string) error {
	script, err := scenario.Parse("run", []byte(line))
	if err == nil {
		r.chosen = nil
		err = r.player.Do(script.Commands[0])
	}
	if err == nil && len(r.chosen) == maxChoices {
		err = errors.New("a loop with no wait in it runs until the engine stops it")
	}
	if err == nil {
		r.lines = append(append(r.lines, r.chosen...), line)
	}
	return err
}

// Step implements [scenario.Engine].
func (r *rehearsal) Step(key int64, in core.Input, cmd core.Command) ([]*core.Result, error) {
	in.Choose = r.choose
	return r.Memory.Step(key, in, cmd)
}

func (r *rehearsal) choose(n *graph.Node, _ int64) (flows []*graph.Flow, forced bool) {
	queue := r.choices[n.ID]
	if queue == nil {
		return nil, false
	}
	if len(r.chosen) == maxChoices {
		return nil, true
	}
	r.choices[n.ID] = queue[min(1, len(queue)-1):]
	r.chosen = append(r.chosen, quoteAll(append([]string{"choose", n.ID}, queue[0]...)...))
	return slices.DeleteFunc(slices.Clone(n.Out), func(f *graph.Flow) bool { return !slices.Contains(queue[0], f.ID) }), true
}
