package camunda7_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"mime/multipart"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// A script in testdata is a list of requests, each with the reply that the real
// Camunda 7 gave:
//
//	METHOD PATH [BODY] [=> name=path -field ...]
//	= STATUS REPLY
//	! STATUS REPLY   (Potok's reply, where it differs on purpose)
//
// A body is JSON, or the parts of a form with @ before the name of a file.
// name=path keeps a value of the reply for later use as $name, and -field
// leaves a field out of the comparison. Generated ids and times near the present
// are compared by type alone, but an id that was kept must be that very id. A
// rendered form is compared by its controls.
type exchange struct {
	comments       []string
	request        string
	camunda, potok string
}

func scripts(t *testing.T) []string {
	t.Helper()
	files, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(files) == 0 {
		t.Fatal("no scripts: ", err)
	}
	return files
}

func readScript(t *testing.T, file string) (script []exchange) {
	t.Helper()
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	var comments []string
	for line := range strings.SplitSeq(strings.TrimSpace(string(data)), "\n") {
		switch {
		case line == "" || line[0] == '#':
			comments = append(comments, line)
		case line[0] == '=':
			script[len(script)-1].camunda = line[2:]
		case line[0] == '!':
			script[len(script)-1].potok = line[2:]
		default:
			script, comments = append(script, exchange{comments: comments, request: line}), nil
		}
	}
	return script
}

// player sends requests to one engine.
type player struct {
	t             *testing.T
	base          string
	authorization string
	kept          map[string]string
	refusal       string // the latest, in full
}

func newPlayer(t *testing.T, base string) *player {
	return &player{t: t, base: base, kept: map[string]string{}}
}

var reference = regexp.MustCompile(`\$\w+`)

func (p *player) send(request string) (*http.Response, []byte) {
	p.t.Helper()
	request = reference.ReplaceAllStringFunc(request, func(name string) string { return p.kept[name[1:]] })
	method, rest, _ := strings.Cut(request, " ")
	path, text, _ := strings.Cut(rest, " ")
	body, contentType := []byte(text), "application/json"
	if text != "" && text[0] != '{' && text[0] != '[' {
		body, contentType = p.form(text)
	}
	r, err := http.NewRequestWithContext(p.t.Context(), method, p.base+path, bytes.NewReader(body))
	if err != nil {
		p.t.Fatal(err)
	}
	r.Header.Set("Content-Type", contentType)
	r.Header.Set("Accept", "application/json, */*;q=0.1")
	if p.authorization != "" {
		r.Header.Set("Authorization", p.authorization)
	}
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		p.t.Fatal(err)
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		p.t.Fatal(err)
	}
	return response, data
}

func (p *player) form(parts string) (body []byte, contentType string) {
	var buf bytes.Buffer
	form := multipart.NewWriter(&buf)
	for part := range strings.FieldsSeq(parts) {
		name, text, _ := strings.Cut(part, "=")
		file, isFile := strings.CutPrefix(text, "@")
		if !isFile {
			_ = form.WriteField(name, text)
			continue
		}
		data, err := os.ReadFile(filepath.Join("testdata", "files", file))
		if err != nil {
			p.t.Fatal(err)
		}
		w, _ := form.CreateFormFile(name, file)
		_, _ = w.Write(data)
	}
	_ = form.Close()
	return buf.Bytes(), form.FormDataContentType()
}

// play sends one line of a script, and returns the reply as a script holds it.
func (p *player) play(line string) string {
	p.t.Helper()
	request, after, _ := strings.Cut(line, " => ")
	response, data := p.send(request)
	p.refusal = ""
	status, contentType := strconv.Itoa(response.StatusCode), response.Header.Get("Content-Type")
	if len(data) == 0 {
		return status
	}
	if strings.HasSuffix(request, "/rendered-form") && response.StatusCode == http.StatusOK {
		return fmt.Sprintf("%s %s %s", status, contentType, controls(p.t, data, false))
	}
	var reply any
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if contentType != "application/json" || decoder.Decode(&reply) != nil {
		return fmt.Sprintf("%s %s %q %.200q", status, contentType, response.Header.Get("Content-Disposition"), data)
	}
	n := normaliser{kept: p.kept, ordered: strings.Contains(request, "sortBy")}
	if response.StatusCode >= http.StatusBadRequest {
		n.masked = []string{"message"}
		p.refusal = string(data)
	}
	for word := range strings.FieldsSeq(after) {
		if name, path, ok := strings.Cut(word, "="); ok {
			p.kept[name] = pick(reply, path)
		} else {
			n.masked = append(n.masked, word[1:])
		}
	}
	return status + " " + encode(n.normal("", reply))
}

// pick follows a path of fields and indexes. A * is the only member, and
// field:text.rest is the item whose field has that text.
func pick(v any, path string) string {
	step, rest, _ := strings.Cut(path, ".")
	switch v := v.(type) {
	case string:
		return v
	case map[string]any:
		for name, member := range v {
			if step == name || step == "*" {
				return pick(member, rest)
			}
		}
	case []any:
		field, wanted, _ := strings.Cut(path, ":")
		for i, item := range v {
			if step == strconv.Itoa(i) {
				return pick(item, rest)
			} else if rest, ok := strings.CutPrefix(wanted, pick(item, field)+"."); ok {
				return pick(item, rest)
			}
		}
	}
	return "missing"
}

func encode(v any) string {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v)
	return strings.TrimSpace(b.String())
}

type normaliser struct {
	kept    map[string]string
	masked  []string
	ordered bool
}

var (
	generated = regexp.MustCompile(`^(.*:)?(\d+|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12})(:\w+)?$`)
	idField   = regexp.MustCompile(`^$|^id$|Ids?$|onfiguration$`)
	// Potok has no tree of executions, so their ids cannot be matched.
	executionField = regexp.MustCompile(`^execution|^historyConfiguration`)
)

func (n normaliser) normal(field string, v any) any {
	if slices.Contains(n.masked, field) {
		return "‹any›"
	}
	switch v := v.(type) {
	case map[string]any:
		if v["targetActivityId"] != nil { // a transition has the id of its execution
			v["id"] = n.normal("executionId", v["id"])
		}
		var anonymous []any
		for name, member := range maps.Clone(v) {
			if v[name] = n.normal(name, member); generated.MatchString(name) {
				anonymous = append(anonymous, v[name])
				delete(v, name)
			}
		}
		if anonymous != nil {
			v["‹ids›"] = sorted(anonymous)
		}
	case []any:
		for i := range v {
			v[i] = n.normal(field, v[i])
		}
		if !n.ordered {
			return sorted(v)
		}
	case json.Number:
		if strings.HasPrefix(field, "duration") {
			return "‹number›"
		}
	case string:
		return n.text(field, v)
	}
	return v
}

func sorted(items []any) []any {
	slices.SortFunc(items, func(a, b any) int { return strings.Compare(encode(a), encode(b)) })
	return items
}

func (n normaliser) text(field, text string) string {
	if at, err := time.Parse("2006-01-02T15:04:05.000-0700", text); err == nil &&
		time.Since(at).Abs() < 60*24*time.Hour {
		return "‹time›"
	}
	if _, path, ok := strings.Cut(text, "/engine-rest/"); ok && field == "href" {
		steps := strings.Split(path, "/")
		for i := range steps {
			steps[i] = n.text("id", steps[i])
		}
		return "/" + strings.Join(steps, "/")
	}
	if !idField.MatchString(field) || !generated.MatchString(text) {
		return text
	}
	for name, id := range n.kept {
		if id == text && name[0] != '_' && !executionField.MatchString(field) {
			return "$" + name
		}
	}
	return "‹id›"
}
