package main

import (
	"os"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/potok/potok/internal/scenario/sketch"
)

// TestLocalCommands runs the scripts in testdata/local. A file NAME.sketch in
// one becomes NAME.bpmn, in the dialect that its first line names.
func TestLocalCommands(t *testing.T) { testscript.Run(t, scriptParams(t, "testdata/local")) }

func scriptParams(t *testing.T, dir string) testscript.Params {
	return testscript.Params{
		Dir: dir,
		Setup: func(env *testscript.Env) error {
			entries, err := os.ReadDir(env.WorkDir)
			for _, entry := range entries {
				name, ok := strings.CutSuffix(env.WorkDir+"/"+entry.Name(), ".sketch")
				if !ok {
					continue
				}
				text, _ := os.ReadFile(name + ".sketch")
				dialect, model, _ := strings.Cut(string(text), "\n")
				if err := os.WriteFile(name+".bpmn", sketch.XML(model, dialect), 0o600); err != nil {
					return err
				}
			}
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"potok": func(ts *testscript.TestScript, fails bool, args []string) {
				status := execute(t.Context(), args, &console{strings.NewReader(""), ts.Stdout(), ts.Stderr()})
				if want := map[bool]int{true: 1}[fails]; status != want {
					ts.Fatalf("exit status %d, want %d", status, want)
				}
			},
		},
	}
}

func TestAScenarioMayBeSavedInAnyUsualWay(t *testing.T) {
	dir := t.TempDir()
	for _, text := range []string{"start\rexpect completed", "\uFEFFstart\r\nexpect completed\r\n",
		"\xff\xfe" + strings.Join(strings.Split("start\nexpect completed", ""), "\x00") + "\x00"} {
		for name, data := range map[string][]byte{
			"/s.txt": []byte(text), "/p.bpmn": sketch.XML("process p\n  start s\n  s -> a", "bpmn"),
		} {
			if err := os.WriteFile(dir+name, data, 0o600); err != nil {
				t.Fatal(err)
			}
		}
		var out strings.Builder
		execute(t.Context(), []string{"run", "--script", dir + "/s.txt", dir + "/p.bpmn"}, &console{nil, &out, &out})
		if want := "s.txt:2: expect completed: the instance is waiting at a"; !strings.Contains(out.String(), want) {
			t.Errorf("%q gave %s", text, out.String())
		}
	}
}
