package client_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/potok/potok/internal/client"
	"github.com/potok/potok/internal/fault"
)

func serve(t *testing.T, status int, reply string) (url string, seen *string) {
	seen = new("")
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		*seen = fmt.Sprint(r.Method, " ", r.RequestURI, " ", r.Header.Get("Authorization"), " ", string(body))
		w.WriteHeader(status)
		_, _ = io.WriteString(w, reply)
	}))
	t.Cleanup(s.Close)
	return s.URL, seen
}

func call(t *testing.T, server string, o client.Options, body any) (reply map[string]any, err error) {
	t.Helper()
	c, err := client.New(server, o)
	if err != nil {
		t.Fatal(err)
	}
	err = c.Call(t.Context(), "POST /users/a%2Fb?x=1", body, &reply)
	return reply, err
}

func TestAnAddressIsTakenAsPeopleTypeIt(t *testing.T) {
	url, seen := serve(t, 200, `{"key": 9007199254740993}`)
	for _, end := range []string{"/potok", "/potok/", "/potok/api/v1", "/potok/api/v1/\n"} {
		reply, err := call(t, url+end, client.Options{APIKey: "secret\n", Password: "unused"}, map[string]int{"n": 1})
		if err != nil || *seen != `POST /potok/api/v1/users/a%2Fb?x=1 Bearer secret {"n":1}` {
			t.Errorf("%q: sent %s, got %v", end, *seen, err)
		}
		if fmt.Sprint(reply["key"]) != "9007199254740993" {
			t.Errorf("the key became %v", reply["key"])
		}
	}
	for _, bad := range []string{"", "ftp://host", "http://"} {
		if _, err := client.New(bad, client.Options{}); !errors.Is(err, fault.ErrInvalid) {
			t.Errorf("%q: got %v", bad, err)
		}
	}
}

func TestAPasswordAndNoBody(t *testing.T) {
	url, seen := serve(t, 204, "")
	_, err := call(t, url, client.Options{User: "Aladdin", Password: "open sesame"}, nil)
	if err != nil || !strings.HasSuffix(*seen, " Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ== ") { // RFC 7617
		t.Errorf("sent %s, got %v", *seen, err)
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		status      int
		reply, want string
	}{
		{409, `{"detail": "it has ended"}`, "it has ended"},
		{502, "<html>", "answered 502 Bad Gateway, and not as a Potok server does"},
		{200, "<html>", "answered 200 OK, and not as a Potok server does"},
	} {
		url, _ := serve(t, c.status, c.reply)
		_, err := call(t, url, client.Options{}, nil)
		refusal, refused := errors.AsType[*client.Refusal](err)
		if err == nil || !strings.Contains(err.Error(), c.want) || refused != (c.status != 200) {
			t.Errorf("%d: got %v", c.status, err)
		} else if refused && refusal.Status != c.status {
			t.Errorf("%d: got the status %d", c.status, refusal.Status)
		}
	}
}
