package rest

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/base64"
	"errors"
	"fmt"
	"mime/multipart"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/potok/potok/bench/internal/load"
)

//go:embed desk/request.bpmn
var requestModel []byte

// inboxPause lies between two readings of the inbox.
const inboxPause = 40 * time.Millisecond

// Desk is the people of a Potok server: an administrator, a requester and an agent.
type Desk struct{ admin, requester, agent *Client }

func native(url, authorization string) *Client {
	c := New(url)
	c.base, c.headers = "/api/v1", "Authorization: "+authorization+"\r\n"
	return c
}

// NewDesk creates the requester and the agent, each with an API key.
func NewDesk(url, adminPassword string) (d Desk, err error) {
	d.admin = native(url, "Basic "+base64.StdEncoding.EncodeToString([]byte("admin:"+adminPassword)))
	enrol := func(name string) (*Client, error) {
		if _, err := d.admin.post("/users", `{"name":"`+name+`"}`); err != nil {
			return nil, err
		}
		key, err := decode[struct{ Secret string }](d.admin.post("/api-keys", `{"user":"`+name+`"}`))
		return native(url, "Bearer "+key.Secret), err
	}
	if d.requester, err = enrol("requester"); err == nil {
		d.agent, err = enrol("agent")
	}
	return d, err
}

// AddWorkspace creates a workspace whose tickets have one user task.
func (d Desk) AddWorkspace(key string) error {
	if _, err := d.admin.post("/workspaces", `{"key":"`+key+`","processKey":"request"}`); err != nil {
		return err
	}
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	part, err := form.CreateFormFile("resources", "request.bpmn")
	if err != nil {
		return err
	}
	_, err = part.Write(requestModel)
	if err := errors.Join(err, form.Close()); err != nil {
		return err
	}
	_, err = d.admin.send(http.MethodPost, "/workspaces/"+key+"/deployments", form.FormDataContentType(), body.String())
	return err
}

func (c *Client) openTicket(workspace, title string) error {
	_, err := c.post("/workspaces/"+workspace+"/tickets",
		`{"title":"`+title+`","description":"The printer on the third floor jams at every second page."}`)
	return err
}

// Fill creates workspaces with one open ticket each, and returns once every ticket has its task.
func (d Desk) Fill(ctx context.Context, workspaces int64) error {
	err := load.Each(ctx, 4, workspaces, func(_ context.Context, n int64) error {
		key := fmt.Sprint("team", n)
		if err := d.AddWorkspace(key); err != nil {
			return err
		}
		return d.admin.openTicket(key, "A jam")
	})
	for began := time.Now(); err == nil; err = load.Sleep(ctx, 10*inboxPause) {
		tasks, err := d.admin.count("/inbox?")
		if err != nil || tasks == workspaces {
			return err
		}
		if time.Since(began) > patience {
			return fmt.Errorf("only %d of %d tickets have got their task", tasks, workspaces)
		}
	}
	return err
}

// count takes the path of a list, up to where a further parameter may follow.
func (c *Client) count(path string) (int64, error) {
	page, err := decode[struct{ Total int64 }](c.Get(path + "count=true&limit=1"))
	return page.Total, err
}

// Run measures tickets in one workspace. The requester opens each, and the agent finds its task in the
// inbox and completes it. Run fails unless every ticket is then resolved.
func (d Desk) Run(ctx context.Context, plan load.Plan) (result load.Result, err error) {
	const workspace = "it"
	if err := d.AddWorkspace(workspace); err != nil {
		return result, err
	}
	for _, name := range []string{"requester", "agent"} {
		if _, err := d.admin.send(http.MethodPut, "/workspaces/"+workspace+"/members", "application/json",
			`{"user":"`+name+`","roles":["`+name+`"]}`); err != nil {
			return result, err
		}
	}
	var waiting sync.Map // a channel for the task, by the ticket's title
	group, ctx := errgroup.WithContext(ctx)
	reading, stop := context.WithCancel(ctx)
	defer stop()
	group.Go(func() error { return d.readInbox(reading, &waiting) })
	group.Go(func() (err error) {
		defer stop()
		result, err = load.Run(ctx, plan, func(ctx context.Context, n int64) error {
			title, found := fmt.Sprint("Jam number ", n), make(chan int64, 1)
			waiting.Store(title, found)
			if err := d.requester.openTicket(workspace, title); err != nil {
				return err
			}
			select {
			case task := <-found:
				_, err := d.agent.post(fmt.Sprint("/inbox/", task, "/complete"), `{"variables":{"fixed":true}}`)
				return err
			case <-ctx.Done():
				return ctx.Err()
			case <-time.After(patience):
				return fmt.Errorf("no task came for the ticket %q", title)
			}
		})
		return err
	})
	if err := group.Wait(); err != nil {
		return result, err
	}
	resolved, err := d.agent.count("/workspaces/" + workspace + "/tickets?state=resolved&")
	if err == nil && resolved != result.Total {
		err = fmt.Errorf("the tasks of %d tickets were completed, but %d are resolved", result.Total, resolved)
	}
	return result, err
}

// readInbox hands each new task to the caller of its ticket.
func (d Desk) readInbox(ctx context.Context, waiting *sync.Map) error {
	type task struct {
		ID     int64
		Ticket struct{ Title string }
	}
	for load.Sleep(ctx, inboxPause) == nil {
		page, err := decode[struct{ Items []task }](d.agent.Get("/inbox?limit=1000"))
		if err != nil {
			return err
		}
		for _, t := range page.Items {
			if found, ok := waiting.LoadAndDelete(t.Ticket.Title); ok {
				found.(chan int64) <- t.ID
			}
		}
	}
	return nil
}
