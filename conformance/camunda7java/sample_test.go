//go:build full

package main

import (
	"os/exec"
	"testing"

	"github.com/potok/potok/internal/testenv"
)

// sample has a class for each way in which a model calls Java. Every test in them that runs must pass.
var sample = []string{
	"servicetask.JavaServiceTaskTest", "servicetask.ServiceTaskVariablesTest",
	"callactivity.CallActivityDelegateMappingTest",
	"executionlistener.ExecutionListenerBpmnModelExecutionContextTest", "tasklistener.CustomTaskAssignmentTest",
}

func TestASampleOfCamundasOwnTestsPasses(t *testing.T) {
	if _, err := exec.LookPath("mvn"); err != nil {
		testenv.Missing(t, "Maven")
	}
	var names []string
	for _, name := range sample {
		names = append(names, "org.camunda.bpm.engine.test.bpmn."+name)
	}
	results, err := run(t.Context(), options{}, names)
	if err != nil {
		t.Fatal(err)
	}
	ran := 0
	for _, r := range results {
		switch r.Outcome {
		case passed:
			ran++
		case failed:
			t.Errorf("%s: %s (%s)", r.Test, r.Reason, r.Detail)
		}
	}
	if ran < 25 {
		t.Errorf("only %d tests passed; have the others been skipped?", ran)
	}
}
