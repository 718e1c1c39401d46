package desk_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/potok/potok/bpmn"
	"github.com/potok/potok/internal/desk"
)

func TestAStrictWorkspaceRefusesADeadlock(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		stuck := []desk.File{{Name: "p.bpmn",
			Data: []byte(model(`<userTask id="a"/><parallelGateway id="join"/><task id="b"/><endEvent id="end"/>`,
				"start>a", "a>join", "b>join", "join>b", "join>end"))}}
		r.equal(must(r.Deploy(r.ctx, admin, ws, stuck)).Soundness, "unsound")
		must(r.UpdateWorkspace(r.ctx, admin, ws, desk.WorkspaceChange{Strict: new(true)}))
		problems, _ := errors.AsType[bpmn.Problems](failure(r.Deploy(r.ctx, admin, ws, stuck)))
		r.equal(problems.Err() != nil && strings.Contains(problems.Error(), "join"), "true")
	})
}
