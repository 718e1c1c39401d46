// Package lockstep compares two engines through Camunda 7's REST API.
//
// [Record] explores a model on the reference engine and notes each action with
// what could be seen after it. [Replay] repeats the actions on another engine
// and stops at the first difference. Actions and observations hold no id or
// clock time, so a recording can be kept. Neither engine may run jobs by itself.
package lockstep

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/potok/potok/conformance/internal/survey"
)

// Engine is the base URL of a REST API, such as http://127.0.0.1:8080/engine-rest.
type Engine string

var client = &http.Client{Timeout: time.Minute}

type object = map[string]any

// replyError is a reply that is not a success, or cannot be read.
type replyError struct {
	route   string
	status  int
	message string
}

func (e *replyError) Error() string { return fmt.Sprintf("%s: %d %s", e.route, e.status, e.message) }

// route is a method and a path, whose {} each take one argument.
type route struct {
	pattern string
	args    []string
}

func at(pattern string, args ...string) route { return route{pattern, args} }

// call sends body, if any, as JSON and reads the reply into out, if any.
func (e Engine) call(ctx context.Context, r route, body, out any) error {
	if body == nil {
		return e.send(ctx, r, "", nil, out)
	}
	data, err := json.Marshal(body)
	if err != nil {
		return err
	}
	return e.send(ctx, r, "application/json", data, out)
}

func (e Engine) send(ctx context.Context, r route, contentType string, body []byte, out any) error {
	method, path, _ := strings.Cut(r.pattern, " ")
	for _, arg := range r.args {
		path = strings.Replace(path, "{}", strings.ReplaceAll(url.QueryEscape(arg), "+", "%20"), 1)
	}
	req, err := http.NewRequestWithContext(ctx, method, string(e)+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	if contentType != "" {
		req.Header.Set("Content-Type", contentType)
	}
	resp, err := client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	if err != nil {
		return err
	}
	if resp.StatusCode >= http.StatusMultipleChoices {
		problem := struct{ Message string }{string(data)}
		_ = json.Unmarshal(data, &problem) // a body that is not JSON is the message
		return &replyError{r.pattern, resp.StatusCode, problem.Message}
	}
	if out == nil {
		return nil
	}
	if err := decode(data, out); err != nil {
		return &replyError{r.pattern, resp.StatusCode, err.Error()}
	}
	return nil
}

// decode reads JSON and keeps its numbers exact.
func decode(data []byte, out any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode(out)
}

type deployment struct {
	ID                         string
	DeployedProcessDefinitions map[string]struct{ Key string }
}

func (e Engine) deploy(ctx context.Context, files []*survey.File) (deployment, error) {
	var d deployment
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	if err := form.WriteField("deployment-name", "lockstep"); err != nil {
		return d, err
	}
	for i, f := range files {
		part, err := form.CreateFormFile(fmt.Sprint("file", i), f.Name)
		if err != nil {
			return d, err
		}
		if _, err := part.Write(f.Data); err != nil {
			return d, err
		}
	}
	if err := form.Close(); err != nil {
		return d, err
	}
	// An abandoned request could leave a deployment whose id nobody knows.
	err := e.send(context.WithoutCancel(ctx), at("POST /deployment/create"), form.FormDataContentType(), body.Bytes(),
		&d)
	return d, err
}

// undeploy removes a deployment with its instances and history, even after ctx has ended.
func (e Engine) undeploy(ctx context.Context, d deployment) error {
	return e.call(context.WithoutCancel(ctx),
		at("DELETE /deployment/{}?cascade=true&skipCustomListeners=true&skipIoMappings=true", d.ID), nil, nil)
}
