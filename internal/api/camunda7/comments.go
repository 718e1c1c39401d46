package camunda7

import (
	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine/query"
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
	for path, find := range map[string]func(*call) (thread, error){
		"/task/{id}/comment": taskThread, "/process-instance/{id}/comment": instanceThread,
	} {
		d.handle("PUT "+path, onThread(find, editComment))
		d.handle("DELETE "+path, onThread(find, func(c *call, t thread) error { return t.delete(c, everything) }))
		d.handle("DELETE "+path+"/{comment}", onThread(find, func(c *call, t thread) error {
			return t.delete(c, query.Eq("key", parseKey(c.r.PathValue("comment"))))
		}))
	}
}

// onTask matches the comments or attachments of a task.
func onTask(t core.Task) query.Filter {
	return query.And(query.Eq("instance", t.Instance), query.Eq("scope", t.Key))
}

func showComment(e query.Event, links []object) object {
	return hideInstance(object{
		{"links", links}, {"id", id(e.Key)}, {"userId", optional(e.User)}, {"time", e.Time},
		{"taskId", taskIDIn(e.Origin, e.Scope)},
		{"processInstanceId", id(e.Instance)}, {"message", e.Text}, {"removalTime", nil},
		{"rootProcessInstanceId", id(e.Root)},
	}, e.Process)
}

// comments returns the matches, the newest first.
func (c *call) comments(reader access.Actor, f query.Filter) ([]object, error) {
	found, err := c.Query.Comments.List(c.ctx, reader, f, query.Desc("time"), query.Desc("key"))
	return mapped(found, func(e query.Event) object { return showComment(e, nil) }), err
}

func (c *call) taskComments(f query.Filter) ([]object, error) {
	t, err := c.anyTask()
	if err != nil {
		return nil, err
	}
	return c.comments(access.System, query.And(onTask(t), f)) // who sees a task sees its comments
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
	result, err := c.Engine.Comment(c.ctx, c.actor, core.Comment{Key: t.Key, Text: string(body.Message)})
	if err != nil {
		return nil, err
	}
	e := query.Event{
		Event:  core.Event{Key: result.Created, Instance: t.Instance, Scope: t.Key, Text: string(body.Message)},
		Origin: query.Origin{Root: t.Root, Process: t.Process, BusinessKey: t.BusinessKey},
		Time:   result.Time, User: result.User,
	}
	return showComment(e, c.link("/task/"+c.id()+"/comment/"+id(e.Key).String())), nil
}

// addInstanceComment is for Java's createComment without a task, for which Camunda has no route.
func addInstanceComment(c *call, body *struct{ Message text }) (any, error) {
	result, err := c.Engine.Comment(c.ctx, c.actor, core.Comment{Key: c.key(), Text: string(body.Message)})
	if err != nil {
		return nil, c.named("Process instance", err)
	}
	return showComment(query.Event{
		Event:  core.Event{Key: result.Created, Instance: c.key(), Text: string(body.Message)},
		Origin: query.Origin{Root: result.Root}, Time: result.Time, User: result.User,
	}, nil), nil
}

// thread is the comments of the task or instance that the path names.
type thread struct {
	comments query.Filter
	reader   access.Actor
	ended    bool
}

func taskThread(c *call) (thread, error) {
	t, err := c.anyTask()
	return thread{onTask(t), access.System, t.Ended != 0}, err
}

func instanceThread(c *call) (thread, error) {
	in, err := c.Query.Instances.Get(c.ctx, c.actor, c.key())
	return thread{query.Eq("instance", in.Key), c.actor, in.Ended != 0}, c.named("Process instance", err)
}

// onThread makes a handler of a change to the comments of an open task or a running instance.
func onThread(find func(*call) (thread, error), change func(*call, thread) error) handler {
	return func(c *call) (any, error) {
		t, err := find(c)
		if err != nil {
			return nil, err
		}
		if t.ended {
			return nil, badRequest.say("The comments of '%s' cannot be changed, because it has ended", c.id())
		}
		return nil, change(c, t)
	}
}

func (t thread) keys(c *call, f query.Filter) ([]int64, error) {
	found, err := c.Query.Comments.List(c.ctx, t.reader, query.And(t.comments, f))
	return mapped(found, func(e query.Event) int64 { return e.Key }), err
}

// delete succeeds also if nothing matches, as in Camunda.
func (t thread) delete(c *call, f query.Filter) error {
	found, err := t.keys(c, f)
	if err == nil {
		err = c.Engine.DeleteComments(c.ctx, c.actor, core.DeleteComments{Key: c.key(), Comments: found})
	}
	return err
}

func editComment(c *call, t thread) error {
	var body struct {
		ID      text
		Message *text
	}
	if err := c.read(&body); err != nil {
		return err
	}
	if body.ID == "" || body.Message == nil {
		return badRequest.say("Not enough parameters submitted: give the comment's id and its new message")
	}
	found, err := t.keys(c, query.Eq("key", parseKey(string(body.ID))))
	if err != nil {
		return err
	}
	if len(found) == 0 {
		return badRequest.say("'%s' has no comment with id %.100s", c.id(), body.ID)
	}
	return c.Engine.EditComment(c.ctx, c.actor,
		core.EditComment{Key: c.key(), Comment: found[0], Text: string(*body.Message)})
}
