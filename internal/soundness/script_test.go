package soundness

import (
	"strings"
	"testing"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/scenario"
)

// checkReplay plays the scenario of f on the core, and checks that it ends in the fault.
func checkReplay(t *testing.T, file []byte, f Finding, tr truth) {
	t.Helper()
	m, _ := graph.Compile("a.bpmn", file, graph.Options{})
	text := f.Script(m, "a.bpmn")
	script, err := scenario.Parse("run", text)
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	engine := scenario.NewMemory()
	player := scenario.NewPlayer(engine)
	player.Read = func(string) ([]byte, error) { return file, nil }
	if err := player.Play(script); err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	at, visits := f.Elements[0], 0
	for _, id := range player.Path {
		if id == at {
			visits++
		}
	}
	picture, _ := (&world{Store: engine.Store, root: player.Root}).picture()
	joining := strings.Count(picture, at+"<")
	def, _ := engine.Latest(f.Process)
	byCount := def.Rules.JoinByCount && isJoin(def.Nodes[at])
	var shown bool
	switch f.Code {
	case MissingJoin:
		// A join that counts tokens takes two from one flow for a single visit.
		shown = visits+joining > 1 || visits == 1 && byCount
	case Deadlock, StalledJoin:
		shown = joining > 0 && (f.Code == StalledJoin || !tr.canEnd[picture])
	case EndlessLoop:
		shown = !tr.canEnd[picture] && player.Instances[player.Root].State == core.Active
	default:
		shown = visits > 0 || joining > 0
	}
	if !shown {
		t.Errorf("the run ends in %s\n%s", picture, text)
	}
}

func TestScript(t *testing.T) {
	file := toXML("start > t0 > xor1 > t1 > and1 > end; xor1 /> t2 > t3 > and1")
	m, _ := graph.Compile("a.bpmn", file, graph.Options{})
	_, got, _ := strings.Cut(string(CheckModel(m, patient).Findings[0].Script(m, "my model.bpmn")), "\n")
	want := "deploy \"my model.bpmn\"\nabstract\nchoose xor1 f3\nstart p\ncomplete t0\ncomplete t1\nexpect waiting\n"
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

// These runs need what only data or a worker would otherwise bring about.
func TestScriptSteersWithoutData(t *testing.T) {
	const fault = "xor9 > t8 > and9 > end9; xor9 /> t9 > and9"
	for _, sketch := range []string{
		"start > plain1 > end; b1@plain1:timer > " + fault,
		"start > call1 > end; b1@call1:escalation=A > " + fault,
		"start > adhoc1 { t1 > t2; t3 } > " + fault,
		"start > adhoc1 { t3; t1 > " + strings.ReplaceAll(fault, " > end9", " > t7") + " } > end",
		"start > t1:undo=undo1 > throw1:compensate > " + fault + "; undo1",
		"start > sub1 > " + fault,
		"start > end; start2:message > " + fault,
		"c7 start > t1 > xor1 > `a` end; xor1 > `b` end2",
	} {
		findings := Check(compile(t, sketch), patient).Findings
		if len(findings) == 0 {
			t.Fatalf("%s: no finding", sketch)
		}
		checkReplay(t, toXML(sketch), findings[0], truth{})
	}
}
