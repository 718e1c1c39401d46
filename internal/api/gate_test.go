package api

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/db/dbtest"
)

// testDoor holds /work until release is closed, and /wait until its wait ends.
func testDoor(release chan struct{}) Door {
	return Door{
		Refuse: func(w http.ResponseWriter, _ *http.Request, r *Refusal) {
			http.Error(w, "door: "+r.Message, r.Status)
		},
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch r.URL.Path {
			case "/work":
				<-release
			case "/panic":
				panic("the secret cause")
			case "/wait":
				ctx, stop, err := Wait(r.Context())
				if err != nil {
					WriteProblem(w, r, Explain(r.Context(), err))
					return
				}
				defer stop()
				<-ctx.Done()
			}
		}),
	}
}

// send returns a reply that is complete once the handler has returned, or else has status 0.
func send(h http.Handler, path string, body io.Reader, authorization ...string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	w.Code = 0
	r := httptest.NewRequest("POST", "http://localhost"+path, body)
	r.Header["Authorization"] = authorization
	go func() {
		h.ServeHTTP(w, r)
		w.Flush()
	}()
	synctest.Wait()
	return w
}

func wantStatus(t *testing.T, what string, w *httptest.ResponseRecorder, status int) {
	t.Helper()
	synctest.Wait()
	if retry := w.Header().Get("Retry-After"); w.Code != status || (retry != "") != (status == 429 || status == 503) {
		t.Errorf("%s: status %d and Retry-After %q, want %d: %s", what, w.Code, retry, status, w.Body)
	}
}

func TestOverloadAndDrain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, release := NewGate(Options{Limits: Limits{Working: 1, Waiting: 2}}), make(chan struct{})
		h := g.Guard(testDoor(release))
		first, second := send(h, "/wait", nil), send(h, "/wait", nil)
		wantStatus(t, "a third wait", send(h, "/wait", nil), 429)
		wantStatus(t, "work beside the waits", send(h, "/", nil), 200)
		working := send(h, "/work", nil)
		refused := send(h, "/", nil)
		if wantStatus(t, "more work", refused, 503); !strings.HasPrefix(refused.Body.String(), "door: ") {
			t.Errorf("the refusal is not in the door's shape: %s", refused.Body)
		}

		g.Drain()
		wantStatus(t, "first wait", first, 200)
		wantStatus(t, "second wait", second, 200)
		wantStatus(t, "work in progress", working, 0)
		close(release)
		wantStatus(t, "finished work", working, 200)
		wantStatus(t, "after the drain", send(h, "/", nil), 503)
		if working, waiting := g.Load(); working != 0 || waiting != 0 {
			t.Errorf("%d working and %d waiting are left", working, waiting)
		}
	})
}

func TestBodiesAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limit = 1 << 20
		g, release := NewGate(Options{Limits: Limits{Body: limit}}), make(chan struct{})
		h := g.Guard(testDoor(release))
		sized := func(n int) io.Reader { return strings.NewReader(strings.Repeat("x", n)) }
		wantStatus(t, "announced", send(h, "/", sized(limit+1)), 413)
		wantStatus(t, "chunked", send(h, "/", io.MultiReader(sized(limit+1))), 413)
		for range 4 {
			wantStatus(t, "held", send(h, "/work", sized(limit)), 0)
		}
		wantStatus(t, "a fifth large body", send(h, "/", sized(limit)), 503)
		wantStatus(t, "a small body", send(h, "/", sized(1000)), 200)
		close(release)
		synctest.Wait()
		if used := g.bodies.used.Load(); used != 0 {
			t.Errorf("%d bytes are still charged", used)
		}
	})
}

func TestAPanicIsLoggedAndHidden(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		w := send(NewGate(Options{Log: slog.New(slog.NewTextHandler(&log, nil))}).Guard(testDoor(nil)), "/panic", nil)
		if wantStatus(t, "panic", w, 500); strings.Contains(w.Body.String(), "secret") ||
			!strings.Contains(log.String(), "secret") {
			t.Errorf("reply %q, log %q", w.Body, log.String())
		}
	})
}

func TestAWaitEndsWithItsCredentials(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx := t.Context()
		service, err := auth.Open(ctx, dbtest.SQLite(t)(), auth.Options{})
		if err != nil {
			t.Fatal(err)
		}
		_, err = service.CreateUser(ctx, access.System, auth.NewUser{Name: "robot"})
		key, err2 := service.CreateKey(ctx, access.System, auth.NewAPIKey{User: "robot"})
		stream := send(NewGate(Options{Auth: service}).Guard(testDoor(nil)), "/wait", nil,
			fmt.Sprint("Bearer ", key.Secret))
		time.Sleep(time.Minute)
		wantStatus(t, "with a good key", stream, 0)
		if err := errors.Join(err, err2, service.RevokeKey(ctx, access.System, key.ID)); err != nil {
			t.Fatal(err)
		}
		time.Sleep(recheckEvery)
		wantStatus(t, "with a revoked key", stream, 200)
	})
}

func TestAGRPCStreamOutlivesItsTokenButNotItsKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx := t.Context()
		service, err := auth.Open(ctx, dbtest.SQLite(t)(), auth.Options{})
		if err != nil {
			t.Fatal(err)
		}
		_, err = service.CreateUser(ctx, access.System, auth.NewUser{Name: "robot"})
		key, err2 := service.CreateKey(ctx, access.System, auth.NewAPIKey{User: "robot"})
		token, err3 := service.IssueToken(ctx, "robot", key.Secret, "", "")
		gate := NewGate(Options{Auth: service})
		admitted, done, err4 := gate.Admit(ctx, "Bearer "+token, "")
		if err := errors.Join(err, err2, err3, err4); err != nil {
			t.Fatal(err)
		}
		defer done()
		stream, stop, _ := Wait(admitted)
		defer stop()
		poll := send(gate.Guard(testDoor(nil)), "/wait", nil, "Bearer "+token)
		time.Sleep(auth.TokenLife + time.Minute)
		wantStatus(t, "over HTTP", poll, 200)
		if _, _, err := gate.Admit(ctx, "Bearer "+token, ""); stream.Err() != nil || err == nil {
			t.Fatalf("after the token's expiry, the stream has %v and a new call %v", stream.Err(), err)
		}
		err = service.RevokeKey(ctx, access.System, key.ID)
		if time.Sleep(2 * recheckEvery); stream.Err() == nil {
			t.Errorf("the stream outlived its key (%v)", err)
		}
	})
}
