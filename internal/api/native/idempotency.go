package native

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"io"
	"maps"
	"mime"
	"net/http"
	"regexp"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"github.com/potok/potok/internal/api"
	"github.com/potok/potok/internal/idempotency"
)

const (
	keyHeader = "Idempotency-Key"
	maxKey    = 255
	// strongKey is the length from which a key is trusted to encrypt a secret.
	strongKey    = 32
	maxKeptReply = 1 << 20
)

// secretReplies are the operations whose reply holds a secret.
var secretReplies = map[string]bool{"createApiKey": true}

// takeKey makes a registered POST route honour the header, unless the engine does so itself.
func (a *API) takeKey(o op, path string) {
	operation := a.Document().Paths[path].Post
	if slices.ContainsFunc(operation.Parameters, func(p *huma.Param) bool { return p.Name == keyHeader }) {
		return
	}
	a.keyed["POST "+path] = o
	operation.Parameters = append(operation.Parameters, &huma.Param{Name: keyHeader, In: "header",
		Description: "Of the requests with one key, only the first that succeeds does anything. The others " +
			"get its reply.",
		Schema: &huma.Schema{Type: huma.TypeString, MaxLength: new(maxKey)}})
}

// keptReply is a reply that is held back until it has been stored.
type keptReply struct {
	Status  int
	Headers http.Header
	Body    []byte
}

func (k *keptReply) Header() http.Header    { return k.Headers }
func (k *keptReply) WriteHeader(status int) { k.Status = status }

func (k *keptReply) Write(p []byte) (int, error) {
	k.Body = append(k.Body, p...)
	return len(p), nil
}

// serveOnce serves a request that has a key.
func (a *API) serveOnce(w http.ResponseWriter, r *http.Request, o op) {
	reply, err := a.replyOnce(r, o)
	if err != nil {
		api.WriteProblem(w, r, api.Explain(r.Context(), err))
		return
	}
	maps.Copy(w.Header(), reply.Headers)
	w.WriteHeader(reply.Status)
	_, _ = w.Write(reply.Body) // the client has gone
}

func (a *API) replyOnce(r *http.Request, o op) (*keptReply, error) {
	key := r.Header.Get(keyHeader)
	if len(key) > maxKey {
		return nil, invalid("the %s has %d characters; the limit is %d", keyHeader, len(key), maxKey)
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	reply := &keptReply{Status: http.StatusOK, Headers: http.Header{}}
	request := idempotency.Request{Caller: api.Actor(r.Context()).Name, Address: r.URL.RequestURI(), Key: key,
		Content: digestBody(r.Header.Get("Content-Type"), body)}
	first, err := a.Requests.Do(r.Context(), request, func(ctx context.Context) (out idempotency.Outcome) {
		a.mux.ServeHTTP(reply, r.WithContext(ctx))
		out.Done = reply.Status < http.StatusBadRequest
		if out.Done && len(reply.Body) <= maxKeptReply && (!secretReplies[o.id] || len(key) >= strongKey) {
			out.Reply, _ = json.Marshal(reply) // text and bytes always encode
		}
		return out
	})
	if first != nil {
		reply.Headers.Set("Idempotent-Replayed", "true")
		err = json.Unmarshal(first, reply)
	}
	return reply, err
}

var passwordMember = regexp.MustCompile(`"password"\s*:\s*"(?:[^"\\]|\\.)*"`)

// digestBody leaves out a multipart boundary, which differs between repeats, and
// passwords, which a quick hash would not protect.
func digestBody(contentType string, body []byte) []byte {
	sum := sha256.New()
	if _, params, _ := mime.ParseMediaType(contentType); params["boundary"] != "" {
		for part := range bytes.SplitSeq(body, []byte("--"+params["boundary"])) {
			sum.Write(part)
		}
	} else {
		sum.Write(passwordMember.ReplaceAll(body, nil))
	}
	return sum.Sum(nil)
}
