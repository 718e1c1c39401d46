package camunda7_test

import (
	"bytes"
	"mime/multipart"
	"net/http"
	"strings"
	"testing"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/server"
)

func startTask(t *testing.T) *player {
	_, p := startServer(t, server.Config{NoAuth: true})
	p.want("POST /deployment/create a=@plain.bpmn", 200)
	p.want("POST /process-definition/key/plain/start => pi=id", 200)
	p.want("GET /task => task=0.id", 200)
	return p
}

// attach sends parts that a script cannot hold, as names and values in turn, and returns the status.
func (p *player) attach(parts ...string) int {
	p.t.Helper()
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for i := 0; i < len(parts); i += 2 {
		_ = form.WriteField(parts[i], parts[i+1])
	}
	_ = form.Close()
	r, err := http.NewRequestWithContext(p.t.Context(), http.MethodPost,
		p.base+"/task/"+p.kept["task"]+"/attachment/create", &body)
	if err != nil {
		p.t.Fatal(err)
	}
	r.Header.Set("Content-Type", form.FormDataContentType())
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		p.t.Fatal(err)
	}
	defer response.Body.Close()
	return response.StatusCode
}

func TestAttachedFilesComeBackWholeAndInert(t *testing.T) {
	p := startTask(t)
	for name, file := range map[string]string{
		"empty": "", "page": "<script>alert(1)</script>", "largest": strings.Repeat("\x00\xff", core.MaxAttachment/2),
	} {
		if status := p.attach("attachment-name", name, "attachment-type", "text/html", "content",
			file); status != http.StatusOK {
			t.Fatalf("%s: status %d", name, status)
		}
		p.want("GET /task/$task/attachment => file=name:"+name+".id", 200)
		response, data := p.send("GET /task/$task/attachment/$file/data")
		if response.StatusCode != http.StatusOK || string(data) != file {
			t.Errorf("%s: %s with %d bytes, want %d", name, response.Status, len(data), len(file))
		}
		for header, want := range map[string]string{
			"Content-Type": "application/octet-stream", "X-Content-Type-Options": "nosniff",
			"Content-Security-Policy": "sandbox",
		} {
			if got := response.Header.Get(header); got != want {
				t.Errorf("%s: %s is %q, want %q", name, header, got, want)
			}
		}
	}
}

func TestUnfitAttachmentsAreRefused(t *testing.T) {
	p := startTask(t)
	for name, parts := range map[string][]string{
		"too large":     {"content", strings.Repeat("a", core.MaxAttachment+1)},
		"a long name":   {"content", "a", "attachment-name", strings.Repeat("a", core.MaxName+1)},
		"not UTF-8":     {"content", "a", "attachment-description", "caf\xe9"},
		"a script":      {"url", " Java\tScript:alert(1)"},
		"a page inline": {"url", "data:text/html,a"},
	} {
		if status := p.attach(parts...); status != http.StatusBadRequest {
			t.Errorf("%s: status %d", name, status)
		}
	}
	p.want("GET /task/$task/attachment", 200, "200 []")
}

func TestAttachmentsGoWithTheHistory(t *testing.T) {
	p := startTask(t)
	p.want("POST /task/$task/attachment/create content=@note.txt => file=id", 200)
	p.want("DELETE /process-instance/$pi", 204)
	p.want("GET /task/$task/attachment/$file/data", 200, "A note.")
	p.want("DELETE /history/process-instance/$pi", 204)
	p.want("GET /task/$task/attachment/$file/data", 404)
}
