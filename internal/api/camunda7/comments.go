package camunda7

import (
	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/query"
)

func (d *door) addComments() {
	d.handle("GET /task/{id}/comment", func(c *call) (any, error) { return c.taskComments(everything) })
	d.handle("GET /task/{id}/comment/{comment}", func(c *call) (any, error) {
		comment := c.r.PathValue("comment")
		found, err := c.taskComments(query.Eq("key", parseKey(comment)))
		if len(found) > 0 {
			return found[0], nil
		} else if err == nil {
			err = missing("Task comment", comment)
		}
		return nil, err
	})
	d.handle("POST /task/{id}/comment/create", withBody(addComment), ifMissing(badRequest))
}

func commentsOn(t core.Task) query.Filter {
	return query.And(query.Eq("instance", t.Instance), query.Eq("scope", t.Key))
}

func showComment(e query.Event, links []object) object {
	return object{
		{"links", links}, {"id", id(e.Key)}, {"userId", optional(e.User)}, {"time", e.Time}, {"taskId", id(e.Scope)},
		{"processInstanceId", id(e.Instance)}, {"message", e.Text}, {"removalTime", nil}, {"rootProcessInstanceId", id(e.Root)},
	}
}

// comments returns the matches, the newest first.
func (c *call) comments(reader access.Actor, f query.Filter) ([]object, error) {
	found, err := c.Query.Comments.List(c.ctx, reader, f, query.Desc("time"), query.Desc("key"))
	return mapped(found, func(e query.Event) object { return showComment(e, nil) }), err
}

func (c *call) taskComments(f query.Filter) ([]object, error) {
	t, err := c.Query.Tasks.Get(c.ctx, c.actor, c.key())
	if err != nil {
		return nil, c.named("task", err)
	}
	return c.comments(access.System, query.And(commentsOn(t), f)) // who sees a task sees its comments
}

func instanceComments(c *call) (any, error) {
	if _, err := c.Query.Instances.Get(c.ctx, c.actor, c.key()); err != nil {
		return nil, c.named("Process instance", err)
	}
	return c.comments(c.actor, query.Eq("instance", c.key()))
}

func addComment(c *call, body *struct{ Message text }) (any, error) {
	t, err := c.task()
	if err != nil {
		return nil, err
	}
	if body.Message == "" {
		return nil, badRequest.withCode().say("Not enough parameters submitted: a comment needs a message")
	}
	result, err := c.apply(t.Key, core.Comment{Key: t.Key, Text: string(body.Message)})
	if err != nil {
		return nil, err
	}
	e := query.Event{
		Event:  core.Event{Key: result.Created, Instance: t.Instance, Scope: t.Key, Text: string(body.Message)},
		Origin: query.Origin{Root: t.Root}, Time: result.Time, User: result.User,
	}
	return showComment(e, c.link("/task/"+c.id()+"/comment/"+id(e.Key).String())), nil
}
