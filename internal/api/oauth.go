package api

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"

	"github.com/potok/potok/internal/auth"
)

// TokenDoor serves the OAuth client credentials grant of RFC 6749, section 4.4.
func TokenDoor(service *auth.Service) Door {
	return Door{
		Name:   "oauth",
		Public: func(*http.Request) bool { return true },
		Refuse: func(w http.ResponseWriter, _ *http.Request, refusal *Refusal) { refuseToken(w, "", refusal) },
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			grant, err := readGrant(r)
			if err != nil {
				refuseToken(w, "", &Refusal{Status: http.StatusBadRequest, Message: err.Error()})
				return
			}
			if grant.Type != "client_credentials" {
				refuseToken(w, "unsupported_grant_type",
					&Refusal{Status: http.StatusBadRequest, Message: "grant_type must be client_credentials"})
				return
			}
			token, err := service.IssueToken(r.Context(), grant.Client, grant.Secret, grant.Audience,
				Address(r.Context()))
			if err != nil {
				refuseToken(w, "", Explain(r.Context(), err))
				return
			}
			writeJSON(w, http.StatusOK, map[string]any{
				"access_token": token, "token_type": "Bearer", "expires_in": int(auth.TokenLife.Seconds()),
				"scope": grant.Scope})
		}),
	}
}

type grant struct {
	Type     string `json:"grant_type"`
	Client   string `json:"client_id"`
	Secret   string `json:"client_secret"`
	Audience string `json:"audience"`
	Scope    string `json:"scope"`
}

// readGrant takes a form or, as Camunda's own token service does, JSON.
func readGrant(r *http.Request) (g grant, err error) {
	if strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") {
		err = json.NewDecoder(r.Body).Decode(&g)
	} else {
		err = r.ParseForm()
		f := r.PostForm
		g = grant{f.Get("grant_type"), f.Get("client_id"), f.Get("client_secret"), f.Get("audience"), f.Get("scope")}
	}
	if client, secret, ok := r.BasicAuth(); ok {
		g.Client, g.Secret = formDecoded(client), formDecoded(secret)
	}
	return g, err
}

// formDecoded undoes the encoding that section 2.3.1 asks for, and that curl does not apply.
func formDecoded(s string) string {
	if decoded, err := url.QueryUnescape(s); err == nil {
		return decoded
	}
	return s
}

func refuseToken(w http.ResponseWriter, code string, refusal *Refusal) {
	switch {
	case refusal.Status == http.StatusUnauthorized:
		code = "invalid_client"
		w.Header().Set("WWW-Authenticate", `Basic realm="potok"`)
	case refusal.RetryAfter > 0:
		code = "temporarily_unavailable"
	case refusal.Status == http.StatusInternalServerError:
		code = "server_error"
	}
	refusal.SetHeaders(w.Header())
	writeJSON(w, refusal.Status,
		map[string]string{"error": cmp.Or(code, "invalid_request"), "error_description": refusal.Message})
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client has gone
}
