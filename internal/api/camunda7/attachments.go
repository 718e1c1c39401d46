package camunda7

import (
	"cmp"
	"errors"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine/query"
	"github.com/potok/potok/internal/fault"
)

// Who sees a task sees its attachments, so they are read as the system once the task has been found.
func (d *door) addAttachments() {
	d.handle("GET /task/{id}/attachment", func(c *call) (any, error) {
		t, err := c.anyTask()
		if err != nil {
			return nil, err
		}
		found, err := c.Query.Attachments.List(c.ctx, access.System, onTask(t))
		return mapped(found, func(e query.Event) object { return showAttachment(e, e.Attachment(), nil) }), err
	})
	d.handle("POST /task/{id}/attachment/create", attach, ifMissing(badRequest))
	d.handle("GET /task/{id}/attachment/{attachment}",
		withAttachment(func(_ *call, _ core.Task, e query.Event) (any, error) {
			return showAttachment(e, e.Attachment(), nil), nil
		}))
	d.handle("GET /task/{id}/attachment/{attachment}/data",
		withAttachment(func(c *call, _ core.Task, e query.Event) (any, error) { return attachedFile(c, e) }))
	d.handle("DELETE /task/{id}/attachment/{attachment}",
		withAttachment(func(c *call, t core.Task, e query.Event) (any, error) {
			if t.Ended != 0 {
				return nil, badRequest.say("The attachments of task '%s' cannot be changed, because it has ended",
					c.id())
			}
			err := c.Engine.Detach(c.ctx, c.actor, core.Detach{Task: t.Key, Attachment: e.Key})
			return nil, err
		}))
	d.addJavaAttachments()
}

// addJavaAttachments serves what only Camunda's Java API has: those of an instance, and finding one by its id alone.
func (d *door) addJavaAttachments() {
	d.handleDirect("GET /process-instance/{id}/attachment", func(c *call) (any, error) {
		found, err := c.Query.Attachments.List(c.ctx, c.actor, query.Eq("instance", c.key()))
		return mapped(found, showJavaAttachment), err
	})
	d.handleDirect("POST /process-instance/{id}/attachment/create", func(c *call) (any, error) {
		a, err := c.readAttachment()
		if err != nil {
			return nil, err
		}
		result, err := c.Engine.Attach(c.ctx, c.actor, core.Attach{Task: c.key(), Attachment: a})
		if err != nil {
			return nil, c.named("Process instance", err)
		}
		e := query.Event{Event: a.Added(), Origin: query.Origin{Root: result.Root}, Time: result.Time}
		e.Key, e.Instance = result.Created, c.key()
		return showJavaAttachment(e), nil
	})
	for route, handle := range map[string]func(*call, query.Event) (any, error){
		"GET /attachment/{id}":      func(_ *call, e query.Event) (any, error) { return showJavaAttachment(e), nil },
		"GET /attachment/{id}/data": attachedFile,
		"DELETE /attachment/{id}": func(c *call, e query.Event) (any, error) {
			return nil, c.Engine.Detach(c.ctx, c.actor, core.Detach{Task: cmp.Or(e.Scope, e.Instance), Attachment: e.Key})
		},
	} {
		d.handleDirect(route, func(c *call) (any, error) {
			e, err := c.Query.Attachments.First(c.ctx, c.actor, query.Eq("key", c.key()))
			if err != nil {
				return nil, c.named("Attachment", err)
			}
			return handle(c, e)
		})
	}
}

func showJavaAttachment(e query.Event) object {
	o := append(showAttachment(e, e.Attachment(), nil), field{"processInstanceId", id(e.Instance)})
	for i := range o {
		if o[i].name == "taskId" {
			o[i].value = taskIDIn(e.Origin, e.Scope)
		}
	}
	return hideInstance(o, e.Process)
}

func showAttachment(e query.Event, a core.Attachment, links []object) object {
	return object{
		{"links", links}, {"id", id(e.Key)}, {"name", optional(a.Name)}, {"description", optional(a.Description)},
		{"taskId", id(e.Scope)},
		{"type", optional(a.Type)}, {"url", optional(a.URL)}, {"createTime", e.Time}, {"removalTime", nil},
		{"rootProcessInstanceId", id(e.Root)},
	}
}

// withAttachment makes a handler of a function that takes the path's task and attachment.
func withAttachment(handle func(*call, core.Task, query.Event) (any, error)) handler {
	return func(c *call) (any, error) {
		t, err := c.anyTask()
		if err != nil {
			return nil, err
		}
		name := c.r.PathValue("attachment")
		e, err := c.Query.Attachments.First(c.ctx, access.System, query.And(onTask(t), query.Eq("key", parseKey(name))))
		if errors.Is(err, fault.ErrNotFound) {
			return nil, missing("Task attachment", name)
		} else if err != nil {
			return nil, err
		}
		return handle(c, t, e)
	}
}

// attachedFile never sends the attachment's own type, which might be one that a browser runs.
func attachedFile(c *call, e query.Event) (any, error) {
	if e.Attachment().URL != "" {
		return nil, notFound.say("Attachment '%d' is a link, and has no content", e.Key)
	}
	whole, err := c.Query.Events.First(c.ctx, access.System,
		query.And(query.Eq("instance", e.Instance), query.Eq("kind", core.AttachmentAdded), query.Eq("key", e.Key)))
	if err != nil {
		return nil, err
	}
	return content{mediaType: octets, data: whole.Attachment().Content}, nil
}

func attach(c *call) (any, error) {
	t, err := c.task()
	if err != nil {
		return nil, err
	}
	a, err := c.readAttachment()
	if err != nil {
		return nil, err
	}
	result, err := c.Engine.Attach(c.ctx, c.actor, core.Attach{Task: t.Key, Attachment: a})
	if err != nil {
		return nil, err
	}
	e := query.Event{
		Event: core.Event{Key: result.Created, Scope: t.Key}, Origin: query.Origin{Root: t.Root}, Time: result.Time,
	}
	return showAttachment(e, a, c.link("/task/"+c.id()+"/attachment/"+id(e.Key).String())), nil
}

func (c *call) readAttachment() (a core.Attachment, err error) {
	parts, err := c.readForm()
	if err != nil {
		return a, err
	}
	sent := map[string][]byte{}
	for _, part := range parts {
		sent[part.field] = part.data
	}
	a = core.Attachment{
		Name: string(sent["attachment-name"]), Description: string(sent["attachment-description"]),
		Type: string(sent["attachment-type"]),
	}
	if data, isFile := sent["content"]; isFile {
		a.Content = data
	} else if a.URL = string(sent["url"]); a.URL == "" {
		return a, badRequest.say("An attachment needs the part 'content' or the part 'url'")
	}
	return a, nil
}
