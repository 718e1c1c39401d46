package camunda7

import (
	"encoding/json"
	"fmt"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/value"
)

// dateLayout is Camunda's, which is not RFC 3339.
const dateLayout = "2006-01-02T15:04:05.000-0700"

// object is a JSON object in a reply. Fields whose names begin with hidden are
// there for filters and are not sent.
type object []field

type field struct {
	name  string
	value any
}

const hidden = "\x00"

func (o object) get(name string) any {
	for _, f := range o {
		if f.name == name {
			return f.value
		}
	}
	return nil
}

// nulls adds fields for what Potok does not have, such as CMMN cases.
func (o object) nulls(names ...string) object {
	for _, name := range names {
		o = append(o, field{name, nil})
	}
	return o
}

type (
	// id is a key, which is sent as text, or as null if it is 0.
	id int64
	// optional is text that is sent as null if it is empty.
	optional string
)

func (i id) String() string { return strconv.FormatInt(int64(i), 10) }

// when returns v, or null.
func when(ok bool, v any) any {
	if ok {
		return v
	}
	return nil
}

func definitionID(process string, version int, key int64) string {
	return process + ":" + strconv.Itoa(version) + ":" + id(key).String()
}

func appendJSON(b []byte, v any) []byte {
	switch v := v.(type) {
	case nil:
	case string:
		return appendText(b, v)
	case optional:
		if v != "" {
			return appendText(b, string(v))
		}
	case id:
		if v != 0 {
			return append(strconv.AppendInt(append(b, '"'), int64(v), 10), '"')
		}
	case core.Time:
		if v != 0 {
			return append(v.Time().AppendFormat(append(b, '"'), dateLayout), '"')
		}
	case bool:
		return strconv.AppendBool(b, v)
	case int:
		return strconv.AppendInt(b, int64(v), 10)
	case int64:
		return strconv.AppendInt(b, v, 10)
	case json.RawMessage:
		return append(b, v...)
	case object:
		return appendObject(b, v)
	case []object:
		return appendList(b, v)
	case []id:
		return appendList(b, v)
	case []string:
		return appendList(b, v)
	case map[string]string:
		var o object
		for _, name := range slices.Sorted(maps.Keys(v)) {
			o = append(o, field{name, v[name]})
		}
		return appendObject(b, o)
	default:
		panic(fmt.Sprintf("a reply cannot hold a %T", v))
	}
	return append(b, "null"...)
}

func appendText(b []byte, s string) []byte {
	for i := range len(s) {
		if c := s[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			return append(b, value.Text(s).JSON...)
		}
	}
	return append(append(append(b, '"'), s...), '"')
}

func appendObject(b []byte, o object) []byte {
	b = append(b, '{')
	first := len(b)
	for _, f := range o {
		if strings.HasPrefix(f.name, hidden) {
			continue
		}
		if len(b) > first {
			b = append(b, ',')
		}
		b = appendJSON(append(appendText(b, f.name), ':'), f.value)
	}
	return append(b, '}')
}

func appendList[T any](b []byte, items []T) []byte {
	b = append(b, '[')
	for i, item := range items {
		if i > 0 {
			b = append(b, ',')
		}
		b = appendJSON(b, item)
	}
	return append(b, ']')
}

// chunk is the size from which a list is sent in parts, and a buffer is not kept.
const chunk = 256 << 10

var (
	buffers = sync.Pool{New: func() any { return new([]byte) }}
	// Clients compare the content type as text, so it has no charset.
	jsonType = []string{"application/json"}
)

func sendJSON(w http.ResponseWriter, status int, v any) {
	buffer := buffers.Get().(*[]byte)
	*buffer = appendJSON((*buffer)[:0], v)
	w.Header()["Content-Type"] = jsonType
	w.Header()["Content-Length"] = []string{strconv.Itoa(len(*buffer))}
	w.WriteHeader(status)
	_, _ = w.Write(*buffer) // the client has gone
	if cap(*buffer) <= chunk {
		buffers.Put(buffer)
	}
}

// content is a reply that is not JSON. With a name, it is a download.
type content struct {
	mediaType, name string
	data            []byte
}

const octets = "application/octet-stream"

func (f content) send(w http.ResponseWriter) {
	h := w.Header()
	if _, _, err := mime.ParseMediaType(f.mediaType); err != nil {
		f.mediaType = octets
	}
	h.Set("Content-Type", f.mediaType)
	h.Set("Content-Length", strconv.Itoa(len(f.data)))
	h.Set("Content-Security-Policy", "sandbox") // users choose the bytes and their type
	if f.name != "" {
		plain := strings.Map(func(r rune) rune {
			if r < ' ' || r > '~' || r == '"' || r == '\\' {
				return '_'
			}
			return r
		}, f.name)
		h.Set("Content-Disposition", `attachment; filename="`+plain+`"; filename*=UTF-8''`+
			strings.ReplaceAll(url.QueryEscape(f.name), "+", "%20"))
	}
	_, _ = w.Write(f.data) // the client has gone
}

// plainText is a reply of text, or 204 if there is none.
func plainText(s string) any { return when(s != "", content{mediaType: "text/plain", data: []byte(s)}) }

// emptyOK is a 200 with no body.
type emptyOK struct{}

// rows is a list that is sent while it is read, so its length costs no memory.
type rows func(yield func(object) error) error

func (list rows) send(w http.ResponseWriter) error {
	b, count, begun := []byte{'['}, 0, false
	flush := func() error {
		w.Header()["Content-Type"], begun = jsonType, true
		_, err := w.Write(b)
		b = b[:0]
		return err
	}
	err := list(func(o object) error {
		if count++; count > 1 {
			b = append(b, ',')
		}
		if b = appendObject(b, o); len(b) < chunk {
			return nil
		}
		return flush()
	})
	if err == nil {
		b = append(b, ']')
		_ = flush() // the client has gone
	} else if begun {
		panic(http.ErrAbortHandler) // a part of a list must not pass for all of it
	}
	return err
}

// all reads the whole list.
func (list rows) all() (found []object, err error) {
	err = list(func(o object) error {
		found = append(found, o)
		return nil
	})
	return found, err
}
