package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/potok/potok/bpmn"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/lang/expr"
	"github.com/potok/potok/internal/scenario"
	"github.com/potok/potok/internal/value"
)

type runCmd struct {
	JSON bool `help:"Print one line of JSON with the state, the path and the variables."`
	inputFlags
	Function []string `sep:"none" placeholder:"NAME=VALUE" help:"Make a bean call, such as risk.score, give this value."`
	Process  string   `placeholder:"ID" help:"The process to start. By default it is the first executable one."`
	Script   string   `placeholder:"FILE" help:"Play a scenario file instead of walking."`
	MaxSteps int      `default:"10000" placeholder:"N" help:"Stop after this many steps (default 10000)."`
	compileFlags
	Files []string `arg:"" optional:"" name:"file" help:"The model, then any processes and decisions that it calls. Folders work too."`
}

func (runCmd) Help() string {
	return "Stand-ins complete jobs and tasks, deliver awaited messages, and replace processes and decisions that " +
		"are missing. " +
		"The clock jumps to the next timer when nothing else can move."
}

// elementsPerStep bounds the path of a run, for each step that it may take.
const elementsPerStep = 10

// walked is how a run ended. Scripts rely on its JSON.
type walked struct {
	State     string     `json:"state"`
	Path      []string   `json:"path"`
	Variables value.Vars `json:"variables"`
	Reason    string     `json:"reason,omitempty"` // why it is not completed
}

func (c *runCmd) Run(con *console) (err error) {
	signal.Reset(os.Interrupt, syscall.SIGTERM) // there is nothing to save
	if len(c.Files) == 0 && c.Script == "" {
		return errors.New("give a model to run, or a scenario with --script")
	}
	trace := con.out
	if c.JSON {
		trace = io.Discard
	}
	engine := scenario.NewMemory()
	engine.Options = graph.Options{Dialect: graph.Dialect(c.Dialect), NoScripts: c.NoScripts}
	engine.StandIns(func(kind, id string) {
		fmt.Fprintf(trace, "  # a stand-in replaces the %s %s\n", kind, scenario.Quote(id))
	})
	if engine.Functions, err = c.functions(); err != nil {
		return err
	}
	player := scenario.NewPlayer(engine)
	player.MaxSteps = c.MaxSteps
	if player.Vars, err = c.variables(); err != nil {
		return err
	}
	player.Print = func(line string, command bool) {
		if !command {
			line = "  " + line
		}
		fmt.Fprintln(trace, line)
		if len(player.Path)/elementsPerStep > c.MaxSteps {
			player.MaxSteps = 0 // A loop with no wait in it takes few steps, but long ones.
		}
	}
	if c.Script == "" {
		// Camunda 7 would hand a failure to the caller. An incident shows how far the walk came.
		engine.Prepare = func(p *graph.Process) { p.Rules.Rollback = false }
	}
	processes, err := c.deploy(engine, player)
	if err != nil {
		return err
	}
	if c.Script != "" {
		err = c.play(player)
	} else {
		err = c.walk(player, processes)
	}
	result := walked{State: "waiting", Path: append([]string{},
		player.Path...), Variables: player.Output(), Reason: player.Summary()}
	if player.Root != 0 {
		result.State = player.State()
	}
	switch _, failed := errors.AsType[*core.Failure](err); {
	case c.Script == "" && failed:
		result.State, result.Reason = "incident", "stopped by an incident: "+err.Error()
	case c.Script == "" && errors.Is(err, scenario.ErrStepLimit):
		result.Reason = fmt.Sprintf("still running at the step limit of %d, which --max-steps raises", c.MaxSteps)
	case err != nil:
		return err
	}
	fmt.Fprintf(trace, "The instance is %s.\n", result.Reason)
	if result.State == "incident" && c.Script == "" {
		fmt.Fprintln(trace, "Stand-ins set no variables. Give any that the model needs with --var NAME=VALUE.")
	}
	if len(result.Variables) > 0 {
		fmt.Fprintf(trace, "Variables: %s\n", result.Variables.Object().Bytes())
	}
	if !c.JSON {
		return nil
	}
	if result.Reason == result.State {
		result.Reason = ""
	}
	return printLine(con, result)
}

func (c *runCmd) functions() (map[string]expr.Function, error) {
	results, functions := value.Vars{}, map[string]expr.Function{}
	err := assignAll(results, "--function", c.Function)
	for name, result := range results {
		functions[name] = func([]value.Value) (value.Value, error) { return result, nil }
	}
	return functions, err
}

// deploy returns the ids of the executable processes in the files, in order.
func (c *runCmd) deploy(engine *scenario.Memory, player *scenario.Player) (processes []string, err error) {
	files, err := expandFolders(c.Files)
	if err != nil {
		return nil, err
	}
	var decisionFiles []string
	var sketches []error // files with nothing to run, which matter only if all are so
	for _, file := range slices.DeleteFunc(files, isFormFile) {
		if isDecisionFile(file) {
			decisionFiles = append(decisionFiles, file)
			continue
		}
		data, err := readLocal(file)
		if err != nil {
			return nil, err
		}
		ids, err := player.Deploy(file, data)
		if problems, _ := errors.AsType[bpmn.Problems](err); slices.ContainsFunc(problems, isSketch) {
			sketches = append(sketches, err)
		} else if err != nil {
			return nil, err
		}
		processes = append(processes, ids...)
	}
	if len(processes) == 0 && len(sketches) > 0 {
		return nil, errors.Join(sketches...)
	}
	models, err := compileDecisions(decisionFiles, c.decisionOptions())
	for _, model := range models {
		for _, d := range slices.Concat(model.Decisions, model.Services) {
			engine.DeployDecision(d.ID, d)
		}
	}
	return processes, err
}

func isSketch(p bpmn.Problem) bool { return p.Code == graph.CodeNotExecutable }

func (c *runCmd) walk(player *scenario.Player, processes []string) error {
	if len(processes) == 0 {
		return errors.New("the files hold no process; to evaluate a decision, use potok decide")
	}
	id := cmp.Or(c.Process, processes[0])
	if !slices.Contains(processes, id) {
		return fmt.Errorf("the files hold no process %q; they hold %s", id, quoteAll(processes...))
	}
	if err := player.Do(scenario.Command{Text: quoteAll("start", id), Verb: "start", Args: []string{id}}); err != nil {
		return err
	}
	return player.Walk()
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func (c *runCmd) play(player *scenario.Player) error {
	data, err := readLocal(c.Script)
	if err != nil {
		return err
	}
	script, err := scenario.Parse(c.Script, []byte(lineEnds.Replace(string(asUTF8(data)))))
	if err != nil {
		return err
	}
	if len(script.Commands) == 0 {
		return fmt.Errorf("%s has no command", c.Script)
	}
	player.Read = func(name string) ([]byte, error) {
		if !filepath.IsAbs(name) {
			name = filepath.Join(filepath.Dir(c.Script), name)
		}
		return readLocal(name)
	}
	return player.Play(script)
}
