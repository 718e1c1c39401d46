package camunda7

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine"
	"github.com/potok/potok/internal/lang/javaser"
	"github.com/potok/potok/internal/value"
)

// The job of a task listener gets its task in one variable, and may answer with changes in another.
const taskVariable, changesVariable = "delegateTask", "taskChanges"

// refusingListeners are those whose failure undoes what was done to the task.
var refusingListeners = []string{"complete", "assignment", "update"}

// jobVariables returns what a fetch brings with a job.
func jobVariables(job *engine.Job, taskID string, t *topic) value.Vars {
	task := job.UserTask
	if task == nil || t.Variables != nil && !slices.Contains(t.Variables, taskVariable) {
		return job.Variables
	}
	vars := value.Vars{taskVariable: value.Raw(appendObject(nil, object{
		{"id", taskID}, {"eventName", job.Listener}, {"taskDefinitionKey", task.Element},
		{"name", optional(task.Name)}, {"description", optional(task.Description)},
		{"assignee", optional(task.Assignee)}, {"owner", optional(task.Owner)},
		{"candidateUsers", task.CandidateUsers}, {"candidateGroups", task.CandidateGroups},
		{"priority", task.Priority}, {"due", task.Due}, {"followUp", task.FollowUp}, {"created", task.Created},
	}))}
	maps.Copy(vars, job.Variables)
	return vars
}

// takeTaskChanges moves a task listener's answer from the variables of a completion to its corrections.
func (c *call) takeTaskChanges(completion *core.CompleteJob) error {
	given, found := completion.Variables[changesVariable]
	if !found {
		return nil
	}
	job, err := c.job()
	if err != nil || job.Task == 0 {
		return unlessMissing(err)
	}
	delete(completion.Variables, changesVariable)
	if given, err = javaser.Open(given); err == nil {
		completion.Corrections, err = readTaskChanges([]byte(given.String()))
	}
	if err != nil {
		return badRequest.say("The variable '%s' must be an object with any of name, description, assignee, owner, "+
			"candidateUsers, candidateGroups, priority, due and followUp: %v", changesVariable, err)
	}
	return nil
}

// change is a field that is left alone if it is absent, and cleared by null.
type change[T any] struct{ to *T }

func (c *change[T]) UnmarshalJSON(data []byte) error {
	c.to = new(T)
	return json.Unmarshal(data, c.to)
}

func readTaskChanges(data []byte) (core.TaskChange, error) {
	var c struct {
		Name, Description, Assignee, Owner change[string]
		CandidateUsers, CandidateGroups    change[[]string]
		Priority                           change[int]
		Due, FollowUp                      change[date]
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&c)
	return core.TaskChange{
		Name: c.Name.to, Description: c.Description.to, Assignee: c.Assignee.to, Owner: c.Owner.to,
		CandidateUsers: c.CandidateUsers.to, CandidateGroups: c.CandidateGroups.to, Priority: c.Priority.to,
		Due: (*core.Time)(c.Due.to), FollowUp: (*core.Time)(c.FollowUp.to),
	}, err
}
