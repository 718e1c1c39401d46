package engines

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/potok/potok/internal/desk"
	"github.com/potok/potok/internal/fault"
)

// After credentials are refused, they are not tried for a while: providers limit
// requests for tokens, and Camunda 7 locks an account. The pause doubles between these.
const (
	firstPause = time.Second
	lastPause  = 30 * time.Second
)

var errUnauthorized = fault.Errorf("the engine does not accept the workspace's credentials (401)")

// credentials sign the requests of one connection.
type credentials struct {
	connection desk.EngineConnection

	mu    sync.Mutex
	token *oauth2.Token
	// accepted says that the engine has taken the token, so that a 401 means that it was revoked.
	accepted bool
	failure  error
	until    time.Time
	pause    time.Duration
}

// sign adds the credentials to a request, and returns the token if it used one.
func (c *credentials) sign(r *http.Request) (*oauth2.Token, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Now().Before(c.until) {
		return nil, c.failure
	}
	if c.connection.Username != "" {
		r.SetBasicAuth(c.connection.Username, c.connection.Password)
	}
	if c.connection.TokenURL == "" {
		return nil, nil
	}
	if !c.token.Valid() {
		token, err := c.fetch()
		if err != nil {
			c.rest(err)
			return nil, err
		}
		c.token, c.accepted = token, false
	}
	c.token.SetAuthHeader(r)
	return c.token, nil
}

// fetch has a time limit of its own, since all callers share its result.
func (c *credentials) fetch() (*oauth2.Token, error) {
	ctx, cancel := context.WithTimeout(context.WithValue(context.Background(), oauth2.HTTPClient, plain),
		10*time.Second)
	defer cancel()
	config := clientcredentials.Config{ClientID: c.connection.ClientID, ClientSecret: c.connection.ClientSecret,
		TokenURL: c.connection.TokenURL, Scopes: strings.Fields(c.connection.Scope),
		AuthStyle: oauth2.AuthStyleInParams}
	if c.connection.Audience != "" {
		config.EndpointParams = url.Values{"audience": {c.connection.Audience}}
	}
	token, err := config.Token(ctx)
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		// Its body may repeat the secret.
		return nil, fault.Errorf("the token URL answers %s %.80s", refused.Response.Status, refused.ErrorCode)
	}
	if err != nil {
		return nil, fault.Errorf("get an access token: %w", err)
	}
	return token, nil
}

func (c *credentials) rest(failure error) {
	c.pause = min(max(2*c.pause, firstPause), lastPause)
	c.failure, c.until = failure, time.Now().Add(c.pause)
}

// answered takes note of the status of a request that was signed with a token, or with none.
func (c *credentials) answered(token *oauth2.Token, status int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case token != c.token || time.Now().Before(c.until): // another request has dealt with it
	case status/100 == 2:
		c.accepted, c.pause = true, 0
	case status != http.StatusUnauthorized:
	case token != nil && c.accepted:
		c.token = nil
	default:
		c.token = nil
		c.rest(errUnauthorized)
	}
}
