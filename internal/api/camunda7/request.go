package camunda7

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/api"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/fault"
)

// call is one request.
type call struct {
	*door
	ctx   context.Context //nolint:containedctx // it lives as long as the request
	actor access.Actor
	w     http.ResponseWriter
	r     *http.Request
	// prefix is the path of the engine that was asked.
	prefix string
	// known holds what has been looked up for this request; see [remember].
	known map[any]any
}

// remember looks something up once for a request, however many rows need it.
func remember[T any](c *call, key any, find func() (T, error)) (T, error) {
	if v, ok := c.known[key]; ok {
		return v.(T), nil
	}
	v, err := find()
	if err == nil {
		if c.known == nil || len(c.known) >= 10_000 {
			c.known = map[any]any{}
		}
		c.known[key] = v
	}
	return v, err
}

// lookup is a key for [remember].
type lookup struct {
	what string
	key  int64
}

// noKey stands for an id that Potok cannot have made. It matches nothing.
const noKey = -1

func parseKey(text string) int64 {
	if key, err := strconv.ParseInt(text, 10, 64); err == nil && key > 0 && text[0] > '0' {
		return key
	}
	return noKey
}

// parseDefinition returns the key that ends "process:version:key".
func parseDefinition(text string) int64 { return parseKey(text[strings.LastIndexByte(text, ':')+1:]) }

func mapped[A, B any](items []A, f func(A) B) []B {
	out := make([]B, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}

func (c *call) id() string { return c.r.PathValue("id") }
func (c *call) key() int64 { return parseKey(c.id()) }

// named words a failure to find the path's record as Camunda does.
func (c *call) named(what string, err error) error {
	if errors.Is(err, fault.ErrNotFound) {
		return missing(what, c.id())
	}
	return err
}

// option reads a query parameter that is true or false.
func (c *call) option(name string, otherwise bool) bool {
	if v := c.r.URL.Query().Get(name); v != "" {
		return strings.EqualFold(v, "true")
	}
	return otherwise
}

func (c *call) skip() core.Skip {
	return core.Skip{Listeners: c.option("skipCustomListeners", false), Mappings: c.option("skipIoMappings", false)}
}

// link returns the links of a record that was just made.
func (c *call) link(path string) []object {
	origin := c.PublicURL
	if origin == "" {
		if origin = "http://" + c.r.Host; c.r.TLS != nil {
			origin = "https://" + c.r.Host
		}
	}
	return []object{{{"method", "GET"}, {"href", origin + c.prefix + path}, {"rel", "self"}}}
}

var byteOrderMark = []byte("\uFEFF")

// read decodes the JSON body. An empty one leaves into as it is.
func (c *call) read(into any) error {
	var buf bytes.Buffer
	buf.Grow(int(max(c.r.ContentLength, 0)) + bytes.MinRead)
	if _, err := buf.ReadFrom(c.r.Body); err != nil {
		return err
	}
	data := bytes.TrimSpace(bytes.TrimPrefix(buf.Bytes(), byteOrderMark))
	if len(data) == 0 {
		return nil
	}
	data, err := c.takeOldIDsIn(data)
	if err != nil {
		return err
	}
	err = json.Unmarshal(data, into)
	if _, ready := errors.AsType[*rejection](err); ready || err == nil {
		return err
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		place := "the body"
		if wrong.Field != "" {
			name := wrong.Field[strings.LastIndexByte(wrong.Field, '.')+1:]
			place = fmt.Sprintf("the field '%s'", strings.ToLower(name[:1])+strings.ReplaceAll(name[1:], "ID", "Id"))
		}
		return badRequest.say("%s has a wrong value: %s", place, wrong.Value)
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return badRequest.say("the body is not JSON: %v, at byte %d", err, syntax.Offset)
	}
	return badRequest.say("%v", err)
}

// withBody makes a handler of a function that takes the request's body.
func withBody[B any](handle func(*call, *B) (any, error)) handler {
	return func(c *call) (any, error) {
		body := new(B)
		if err := c.read(body); err != nil {
			return nil, err
		}
		return handle(c, body)
	}
}

// Jackson converts between text, numbers and booleans, and clients rely on it.
type (
	text   string
	number int64
	flag   bool
	date   core.Time
)

// scalar returns a JSON string, number or boolean as text, and null as "".
func scalar(data []byte) (s string, ok bool) {
	switch data[0] {
	case '{', '[':
		return "", false
	case 'n':
		return "", true
	case '"':
		if bytes.IndexByte(data, '\\') < 0 {
			return strings.ToValidUTF8(string(data[1:len(data)-1]), "\uFFFD"), true
		}
		err := json.Unmarshal(data, &s)
		return s, err == nil
	}
	return string(data), true
}

// mismatch is the error to which the JSON decoder adds the field's name.
func mismatch(data []byte, wanted string) error {
	return &json.UnmarshalTypeError{Value: fmt.Sprintf("%.60s; it takes %s", data, wanted)}
}

func (t *text) UnmarshalJSON(data []byte) error {
	s, ok := scalar(data)
	if *t = text(s); !ok {
		return mismatch(data, "text")
	}
	return nil
}

func (n *number) UnmarshalJSON(data []byte) error {
	s, ok := scalar(data)
	if ok && s == "" {
		return nil
	}
	whole, _, _ := strings.Cut(s, ".")
	v, err := strconv.ParseInt(whole, 10, 64)
	if *n = number(v); err != nil {
		return mismatch(data, "a whole number")
	}
	return nil
}

// milliseconds stops at a century, so that no duration overflows.
func (n number) milliseconds() time.Duration {
	return time.Duration(min(n, 100*365*24*3600*1000)) * time.Millisecond
}

func (f *flag) UnmarshalJSON(data []byte) error {
	s, ok := scalar(data)
	if *f = flag(strings.EqualFold(s, "true")); !ok || !bool(*f) && s != "" && !strings.EqualFold(s, "false") {
		return mismatch(data, "true or false")
	}
	return nil
}

func (d *date) UnmarshalJSON(data []byte) error {
	s, ok := scalar(data)
	if ok && s == "" {
		return nil
	}
	if ms, err := strconv.ParseInt(s, 10, 64); err == nil {
		*d = date(ms)
		return nil
	}
	at, err := parseDate(s)
	if *d = date(core.At(at)); err != nil {
		return mismatch(data, dateExample)
	}
	return nil
}

func texts(list []text) []string { return mapped(list, func(t text) string { return string(t) }) }
func keys(list []text) []int64   { return mapped(texts(list), parseKey) }

// formPart is a part of a multipart body.
type formPart struct {
	field string
	content
}

// maxParts bounds the files of one deployment.
const maxParts = 10_000

func (c *call) readForm() (parts []formPart, err error) {
	reader, err := c.r.MultipartReader()
	if err != nil {
		return nil, style{415, "NotSupportedException", false}.say("the body must be multipart/form-data")
	}
	for len(parts) <= maxParts {
		part, err := reader.NextPart()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a body that was cut short
			return parts, nil
		}
		var data []byte
		if err == nil {
			data, err = io.ReadAll(part)
		}
		if err != nil {
			return nil, badRequest.say("the multipart body cannot be read: %v", err)
		}
		name, err := api.FileName(part)
		if err != nil {
			return nil, badRequest.say("%v", err)
		}
		parts = append(parts, formPart{part.FormName(), content{part.Header.Get("Content-Type"), name, data}})
	}
	return nil, badRequest.say("the body has more than the limit of %d parts", maxParts)
}
