package application

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/potok/potok/internal/api/camunda7"
	"github.com/potok/potok/internal/lang/expr"
)

// inbound is the first line of a frame from an application.
type inbound struct {
	// Type is "request", "ask", "result", "listen" or "ready".
	Type string
	// Writes are changes to the scopes of the invocation under way. They come before the rest.
	Writes []operation

	Method, Path, ContentType string
	User                      string
	Groups                    []string
	Clock                     *int64

	Question operation

	Value     camunda7.Variable
	Items     []camunda7.Variable
	Variables map[string]camunda7.Variable
	// Dates are the paths of the dates in a Value that was wanted as JSON.
	Dates    [][]string
	Declined bool
	Failure  *expr.Exception

	body []byte
}

// outbound is the first line of a frame to an application.
type outbound struct {
	// Type is "response", "invoke", "answer", "begin", "end" or "ready".
	Type string `json:"type"`

	Status   int      `json:"status,omitempty"`
	Location string   `json:"location,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Kind and Exception say why a request was refused.
	Kind      string `json:"kind,omitempty"`
	Exception int    `json:"exception,omitempty"`
	// Succeeded says that the application may commit what its code did.
	Succeeded bool    `json:"succeeded,omitempty"`
	Instances []int64 `json:"instances,omitempty"`

	Call      *expr.Call          `json:"call,omitempty"`
	Scopes    []description       `json:"scopes,omitempty"`
	Arguments []camunda7.Variable `json:"arguments,omitempty"`
	User      string              `json:"user,omitempty"`
	Groups    []string            `json:"groups,omitempty"`

	Value     *camunda7.Variable            `json:"value,omitempty"`
	Variables map[string]*camunda7.Variable `json:"variables,omitzero"`
	Error     string                        `json:"error,omitempty"`
}

func send(l link, head *outbound, body []byte) error {
	line, err := json.Marshal(head)
	if err != nil {
		return err
	}
	return l.send(append(append(line, '\n'), body...))
}

// errMalformed marks a frame that arrived whole and cannot be read.
var errMalformed = errors.New("the application sent what cannot be stored")

func receive(l link) (*inbound, error) {
	frame, err := l.receive()
	if err != nil {
		return nil, err
	}
	line, body, _ := bytes.Cut(frame, []byte{'\n'})
	in := &inbound{body: body}
	if err := json.Unmarshal(camunda7.Vouch(line), in); err != nil {
		return nil, fmt.Errorf("%w: %w", errMalformed, err)
	}
	return in, nil
}

func isEnd(frame []byte) bool { return bytes.HasPrefix(frame, []byte(`{"type":"end"`)) }
