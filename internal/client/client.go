// Package client calls a server's /api/v1, for the command line and for the library's remote worker.
package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/tracing"
	"github.com/potok/potok/internal/value"
)

const (
	prefix     = "/api/v1"
	maxRefusal = 8 << 20 // bytes; a refused model lists its problems
)

// Options say who calls, and how.
type Options struct {
	// APIKey is a key or an access token. It comes before a password.
	APIKey         string
	User, Password string
	// HTTP makes the requests. Nil is [http.DefaultClient].
	HTTP *http.Client
}

// Client calls one server. It is safe for concurrent use.
type Client struct {
	base    string
	options Options
}

// New returns a client for a URL such as "http://127.0.0.1:8080", with or without /api/v1 at its end.
func New(server string, o Options) (*Client, error) {
	u, err := url.Parse(strings.TrimSpace(server))
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, fault.New(fault.ErrInvalid, `the server's URL must be like "http://127.0.0.1:8080"`)
	}
	if o.HTTP == nil {
		o.HTTP = http.DefaultClient
	}
	path := strings.TrimSuffix(strings.TrimRight(u.Path, "/"), prefix) + prefix
	return &Client{(&url.URL{Scheme: u.Scheme, User: u.User, Host: u.Host, Path: path}).String(), o}, nil
}

// Call sends a request such as "GET /jobs?limit=5" with a body in JSON, unless that is nil. See [Client.Send].
func (c *Client) Call(ctx context.Context, route string, body, reply any) error {
	var data []byte
	if body != nil {
		encoded, err := value.Of(body)
		if err != nil {
			return err
		}
		data = encoded.Bytes()
	}
	return c.Send(ctx, route, "application/json", data, reply)
}

// Send decodes the answer into reply, unless either is missing. Numbers that have no
// type there stay exact, as [json.Number]. The error is a [*Refusal] if the server
// refused, and a [*url.Error] if it gave no answer.
func (c *Client) Send(ctx context.Context, route, contentType string, data []byte, reply any) error {
	response, err := c.Open(ctx, route, contentType, bytes.NewReader(data))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if reply == nil || response.StatusCode == http.StatusNoContent {
		return nil
	}
	decoder := json.NewDecoder(response.Body)
	decoder.UseNumber()
	if err := decoder.Decode(reply); err != nil {
		return fmt.Errorf("%s: %w", foreign(response), err)
	}
	return nil
}

// Open is like [Client.Send], for a body or an answer of any length. The caller closes the answer's body.
func (c *Client) Open(ctx context.Context, route, contentType string, body io.Reader) (*http.Response, error) {
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(ctx, method, c.base+path, body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", contentType)
	tracing.Inject(ctx, request.Header)
	if request.Body != nil && request.Body != http.NoBody && request.GetBody == nil {
		request.Header.Set("Expect", "100-continue") // so that a refusal is not lost behind a long upload
	}
	if key := strings.TrimSpace(c.options.APIKey); key != "" {
		request.Header.Set("Authorization", "Bearer "+key)
	} else if c.options.Password != "" {
		request.SetBasicAuth(c.options.User, c.options.Password)
	}
	response, err := c.options.HTTP.Do(request)
	if err != nil {
		return nil, err
	}
	response.Request = cmp.Or(response.Request, request) // a caller's own transport may leave it out
	if response.StatusCode >= http.StatusMultipleChoices {
		defer response.Body.Close()
		return nil, refusalOf(response)
	}
	return response, nil
}

// Refusal is an answer with the status of an error.
type Refusal struct {
	Status int
	Detail string
}

func (r *Refusal) Error() string { return r.Detail }

func refusalOf(response *http.Response) error {
	var problem struct{ Detail string }
	_ = json.NewDecoder(io.LimitReader(response.Body, maxRefusal)).Decode(&problem) // a proxy's answer is not JSON
	if problem.Detail == "" {
		problem.Detail = foreign(response)
	}
	return &Refusal{response.StatusCode, problem.Detail}
}

func foreign(response *http.Response) string {
	return fmt.Sprintf("%s answered %s, and not as a Potok server does", response.Request.URL.Redacted(),
		response.Status)
}
