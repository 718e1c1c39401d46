package rest

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/potok/potok/bench/internal/load"
)

// Review is the process that fills stores: one user task with a boundary timer.
const Review = "review"

// Finish runs a review to its end: it is started, claimed and completed.
// Its business key and its variable "reference" are both "done-n".
func (c *Client) Finish(_ context.Context, n int64) error {
	task, err := c.review("done", n, true)
	if err != nil {
		return err
	}
	return c.approve(task)
}

// Leave starts a review, "open-n", that stays waiting. Half of them are claimed.
func (c *Client) Leave(_ context.Context, n int64) error {
	_, err := c.review("open", n, n/20%2 == 0)
	return err
}

// review spreads tasks over 10 teams and 20 users.
func (c *Client) review(prefix string, n int64, claim bool) (task string, err error) {
	reference := fmt.Sprint(prefix, "-", n)
	instance, err := c.start(Review, reference, text("reference", reference)+","+text("team", fmt.Sprint("team", n%10)))
	if err != nil || !claim {
		return "", err
	}
	if task, err = c.task(instance); err == nil {
		_, err = c.post("/task/"+task+"/claim", fmt.Sprintf(`{"userId":"user%d"}`, n%20))
	}
	return task, err
}

// Query is a request that a task list or an operator's console makes.
type Query struct{ Name, path string }

const page = "&maxResults=50"

// Queries are asked of a store of reviews.
var Queries = []Query{
	{"A user's open tasks, newest first", "/task?assignee=user7&sortBy=created&sortOrder=desc" + page},
	{"A group's open tasks, newest first", "/task?candidateGroup=team3&sortBy=created&sortOrder=desc" + page},
	{"The count of a group's open tasks", "/task/count?candidateGroup=team3"},
	{"Open tasks by a variable", "/task?processVariables=reference_eq_open-17" + page},
	{"A user's finished tasks, latest first",
		"/history/task?finished=true&taskAssignee=user7&sortBy=endTime&sortOrder=desc" + page},
	{"Running instances of a process", "/process-instance?processDefinitionKey=review" + page},
	{"The count of running instances", "/process-instance/count?processDefinitionKey=review"},
	{"Finished instances of a process, latest first",
		"/history/process-instance?finished=true&processDefinitionKey=review&sortBy=endTime&sortOrder=desc" + page},
	{"All instances, newest first", "/history/process-instance?sortBy=startTime&sortOrder=desc" + page},
	{"Any instance by its business key", "/history/process-instance?processInstanceBusinessKey=done-17" + page},
	{"Any instance by a variable", "/history/process-instance?variables=reference_eq_done-17" + page},
	{"The count of finished instances", "/history/process-instance/count?finished=true"},
}

// Time repeats a query for a while, and at least five times. It returns the
// median of the later half, and the number of records that the reply holds or counts.
func (c *Client) Time(q Query, span time.Duration) (median time.Duration, found int, err error) {
	var times []time.Duration
	var reply []byte
	for start := time.Now(); len(times) < 5 || time.Since(start) < span; {
		began := time.Now()
		if reply, err = c.Get(q.path); err != nil {
			return 0, 0, err
		}
		times = append(times, time.Since(began))
	}
	var list []struct{}
	var counted struct{ Count int }
	if json.Unmarshal(reply, &list) != nil {
		err = json.Unmarshal(reply, &counted)
	}
	return load.Median(times[len(times)/2:]), len(list) + counted.Count, err
}
