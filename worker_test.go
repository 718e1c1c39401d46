//go:build full

package potok_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/potok/potok"
	"github.com/potok/potok/internal/db/dbtest"
	"github.com/potok/potok/internal/server"
	"github.com/potok/potok/postgres"
)

// flaky answers every third request, but for renewals, as a proxy does whose server is down.
type flaky struct{ requests atomic.Int64 }

func (f *flaky) RoundTrip(r *http.Request) (*http.Response, error) {
	if !strings.HasSuffix(r.URL.Path, "/extend") && f.requests.Add(1)%3 == 0 {
		return &http.Response{StatusCode: http.StatusBadGateway, Status: "502 Bad Gateway", Body: http.NoBody}, nil
	}
	return http.DefaultTransport.RoundTrip(r)
}

// startServer returns the URL of a server and an API key. An engine on the same database drives the test.
func startServer(t *testing.T) (url, key string, engine *potok.Engine) {
	database := dbtest.URL(t)
	s := must(server.Start(t.Context(), server.Config{
		Storage: server.Storage{Database: database}, Listen: "127.0.0.1:0", GRPCListen: "off",
		AdminPassword: "test secret", Out: io.Discard, Log: t.Output(),
	}))
	t.Cleanup(func() { check(s.Close()) })
	request := must(http.NewRequestWithContext(t.Context(), http.MethodPost, s.URL+"/api/v1/api-keys",
		strings.NewReader(`{"user": "admin"}`)))
	request.SetBasicAuth("admin", "test secret")
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	check(err)
	defer response.Body.Close()
	var created struct{ Secret string }
	check(json.NewDecoder(response.Body).Decode(&created))
	engine = must(postgres.Open(t.Context(), postgres.Config{URL: database}))
	t.Cleanup(func() { check(engine.Close()) })
	return s.URL, created.Secret, engine
}

func TestAWorkerFetchesOnlyWhatItsInputNames(t *testing.T) {
	url, apiKey, engine := startServer(t)
	worker := must(potok.NewWorker(url, potok.WorkerOptions{APIKey: apiKey}))
	defer worker.Close()
	servesOnlyWhatIsRead(t, engine, worker)
}

func TestWorkerServesAServer(t *testing.T) {
	url, apiKey, engine := startServer(t)
	ctx := patient(t)
	p := potok.NewProcess("p", "")
	p.ServiceTask("Work", nil).To("Done", "Other").OnError("no", "Refused")
	p.End("Done")
	p.End("Other")
	p.End("Refused")
	must(engine.Deploy(ctx, potok.File{Name: "p.bpmn", Data: must(p.BPMN()).Bytes()}))

	var slowCalls atomic.Int64
	check(potok.Handle(p, "Work", func(_ context.Context, job potok.Job[struct{ Do string }]) (potok.Result, error) {
		switch job.Input.Do {
		case "throw":
			return potok.Result{}, potok.Throw("no", potok.Vars{"thrown": true})
		case "astray":
			return potok.Next("Nowhere"), nil
		case "slow": // It outlasts its first lease.
			slowCalls.Add(1)
			time.Sleep(4 * time.Second)
		case "retry":
			if job.Attempt == 1 {
				return potok.Result{}, errors.New("not yet")
			}
		}
		doc, err := potok.Newest[note](job.Documents)
		return potok.Result{
			Next: "Other", Vars: potok.Vars{"read": doc.Text + job.BusinessKey}, Documents: []any{note{"reply"}},
		}, err
	}, potok.HandlerOptions{Concurrency: 3, Lease: 3 * time.Second, Backoff: func(int) time.Duration {
		return time.Millisecond
	}}))
	worker := must(potok.NewWorker(url+"/api/v1/", potok.WorkerOptions{
		APIKey: apiKey, Client: &http.Client{Transport: &flaky{}},
		Logger: slog.New(slog.NewTextHandler(t.Output(), nil)),
	}))
	check(worker.Serve(p))
	defer worker.Close()

	keys := map[string]int64{}
	for _, do := range []string{"slow", "plain", "retry", "throw", "astray"} {
		keys[do] = must(engine.Start(ctx, "p", potok.Vars{"Do": do},
			potok.StartOptions{BusinessKey: do, Documents: []any{note{"for "}}}))
	}
	for _, do := range []string{"plain", "retry", "slow"} {
		equal(t, must(engine.Wait(ctx, keys[do]))["read"], any("for "+do))
		equal(t, len(must(engine.Documents(ctx, keys[do]))), 2)
	}
	equal(t, slowCalls.Load(), 1)
	equal(t, must(engine.Wait(ctx, keys["throw"]))["thrown"], true)
	eventually(t, "the incident is raised",
		func() bool { return must(engine.Instance(ctx, keys["astray"])).Incidents == 1 })
	equal(t, strings.Contains(must(engine.Incidents(ctx, potok.Filter{}))[0].Message, `"Nowhere"`), true)
	refused(t, errOf(potok.NewWorker("localhost:8080")), potok.ErrInvalid, "URL")
}
