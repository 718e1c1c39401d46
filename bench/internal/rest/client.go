// Package rest is the one client that drives both Camunda 7 and Potok through
// /engine-rest, and Potok's desk through /api/v1. It shares their cores, so it
// spends as little as it can.
package rest

import (
	"bufio"
	"bytes"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"mime/multipart"
	"net"
	"net/http"
	"strings"
	"time"
)

//go:embed models
var models embed.FS

// patience bounds every wait, so that a stuck engine fails the run.
const patience = 3 * time.Minute

// Client keeps connections to one server open. It is safe for concurrent use.
type Client struct {
	host, base string
	// headers go with each request. Each ends with its line break.
	headers string
	idle    chan *connection
}

type connection struct {
	net.Conn
	in  *bufio.Reader
	out []byte
}

// New returns a client of the server at a URL such as http://127.0.0.1:8080.
func New(url string) *Client {
	return &Client{host: strings.TrimPrefix(url, "http://"), base: "/engine-rest", idle: make(chan *connection, 1024)}
}

// Close drops the open connections. The client can still be used.
func (c *Client) Close() {
	for len(c.idle) > 0 {
		_ = (<-c.idle).Close()
	}
}

// Get returns the body of a reply.
func (c *Client) Get(path string) ([]byte, error) {
	return c.send(http.MethodGet, path, "application/json", "")
}

func (c *Client) post(path, body string) ([]byte, error) {
	return c.send(http.MethodPost, path, "application/json", body)
}

func (c *Client) send(method, path, contentType, body string) (reply []byte, err error) {
	var conn *connection
	select {
	case conn = <-c.idle:
	default:
		socket, err := net.Dial("tcp", c.host)
		if err != nil {
			return nil, err
		}
		conn = &connection{Conn: socket, in: bufio.NewReaderSize(socket, 32<<10)}
	}
	conn.out = fmt.Appendf(conn.out[:0],
		"%s %s%s HTTP/1.1\r\nHost: %s\r\n%sContent-Type: %s\r\nContent-Length: %d\r\n\r\n%s",
		method, c.base, path, c.host, c.headers, contentType, len(body), body)
	if reply, err = conn.exchange(); err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("%s %s: %w", method, path, err)
	}
	c.idle <- conn
	return reply, nil
}

func (c *connection) exchange() ([]byte, error) {
	if err := c.SetDeadline(time.Now().Add(patience)); err != nil {
		return nil, err
	}
	if _, err := c.Write(c.out); err != nil {
		return nil, err
	}
	resp, err := http.ReadResponse(c.in, nil)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	reply, err := io.ReadAll(resp.Body)
	if err == nil && resp.StatusCode >= 300 {
		err = fmt.Errorf("%s: %.500s", resp.Status, reply)
	}
	return reply, err
}

func decode[T any](reply []byte, err error) (v T, _ error) {
	if err == nil {
		err = json.Unmarshal(reply, &v)
	}
	return v, err
}

// Deploy deploys the benchmark's models, unless the server has them.
func (c *Client) Deploy() error {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	err := errors.Join(form.WriteField("deployment-name", "bench"),
		form.WriteField("enable-duplicate-filtering", "true"),
		fs.WalkDir(models, "models", func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			data, err := models.ReadFile(path)
			if err != nil {
				return err
			}
			part, err := form.CreateFormFile(entry.Name(), entry.Name())
			if err == nil {
				_, err = part.Write(data)
			}
			return err
		}), form.Close())
	if err == nil {
		_, err = c.send(http.MethodPost, "/deployment/create", form.FormDataContentType(), body.String())
	}
	return err
}

// Finished counts the finished instances of a process.
func (c *Client) Finished(process string) (int64, error) {
	reply, err := decode[struct{ Count int64 }](
		c.Get("/history/process-instance/count?finished=true&processDefinitionKey=" + process))
	return reply.Count, err
}

type record struct{ ID, BusinessKey string }

// start returns the id of a new instance. variables are the members of a JSON object.
func (c *Client) start(process, businessKey, variables string) (string, error) {
	started, err := decode[record](c.post("/process-definition/key/"+process+"/start",
		`{"businessKey":"`+businessKey+`","variables":{`+variables+`}}`))
	return started.ID, err
}

// task returns the id of an instance's one user task.
func (c *Client) task(instance string) (string, error) {
	tasks, err := decode[[]record](c.Get("/task?processInstanceId=" + instance))
	if err != nil {
		return "", err
	}
	if len(tasks) != 1 {
		return "", fmt.Errorf("instance %s has %d tasks, not one", instance, len(tasks))
	}
	return tasks[0].ID, nil
}

func (c *Client) approve(task string) error {
	_, err := c.post("/task/"+task+"/complete", `{"variables":{"approved":{"type":"Boolean","value":true}}}`)
	return err
}

func text(name, value string) string {
	return `"` + name + `":{"type":"String","value":"` + value + `"}`
}

func number(name string, value int64) string {
	return fmt.Sprintf(`"%s":{"type":"Long","value":%d}`, name, value)
}
