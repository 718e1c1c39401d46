package steps

import (
	"bytes"
	"cmp"
	"encoding/json"
	"html"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/potok/potok/internal/value"
)

var methods = []string{"GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS", "TRACE"}

// begin reads what both of Camunda's connectors have: the method, the URL and the headers.
func (a *attempt) begin() (*request, error) {
	method := http.MethodGet
	if body := a.in.get("body"); body != nil && body != "" {
		method = http.MethodPost
	}
	method = cmp.Or(strings.ToUpper(a.in.word("method")), method)
	if !slices.Contains(methods, method) {
		return nil, finalf("the method is %.40q; use one of %s", method, strings.Join(methods, ", "))
	}
	u, err := a.url("url")
	if err != nil {
		return nil, err
	}
	r := newRequest(method, u)
	headers, err := a.resolve(a.in.get("headers"))
	if err = cmp.Or(err, eachMember("the headers", headers, r.header.Add)); r.header.Get("Idempotency-Key") == "" {
		r.header.Set("Idempotency-Key", a.job.Key)
	}
	return r, err
}

// timeout reads a number of units into d. Zero, which Camunda takes for no limit, gives the limit of a whole call.
func (a *attempt) timeout(d *time.Duration, path string, unit time.Duration) error {
	text := a.in.word(path)
	n, err := strconv.ParseFloat(text, 64)
	switch {
	case text == "":
	case err != nil:
		return finalf("the input %s is %.40q; write a number", path, text)
	case n > 0 && n < float64(maxCallTime/unit):
		*d = time.Duration(n * float64(unit))
	default:
		*d = maxCallTime
	}
	return nil
}

// callREST is Camunda 8's REST connector.
func (a *attempt) callREST() (value.Vars, error) {
	token, err := a.accessToken()
	if err != nil {
		return nil, err
	}
	r, err := a.begin()
	if err != nil {
		return nil, err
	}
	query, err := a.resolve(a.in.get("queryParameters"))
	err = cmp.Or(err,
		eachMember("the query parameters", query, func(name, text string) { addQuery(r.url, name, text) }),
		a.timeout(&r.connect, "connectionTimeoutInSeconds", time.Second),
		a.timeout(&r.read, "readTimeoutInSeconds", time.Second),
		a.authenticate(r, token), a.addBody(r, "body", "application/json"))
	if err != nil {
		return nil, err
	}
	if a.in.flag("storeResponse") {
		return nil, finalf("Potok has no document store; turn storeResponse off")
	}
	r.secrets, r.noRedirects = a.takeSecrets(), strings.EqualFold(a.in.word("followRedirects"), "false")
	got, err := a.send(r)
	if err != nil {
		return nil, err
	}
	response := value.Vars{"status": value.Int(int64(got.status)), "reason": value.Text(a.mask.text(got.reason)),
		"headers": a.headersOf(got), "body": bodyOf(a.mask.body(got.body)), "document": {}}
	if got.status == http.StatusUnauthorized {
		a.tokens.drop(token)
	}
	if got.status >= http.StatusBadRequest {
		f := a.refused(r, got)
		f.response = response
		return nil, f
	}
	return response, nil
}

func bodyOf(text string) (v value.Value) {
	if text == "" || json.Unmarshal([]byte(text), &v) == nil {
		return v
	}
	return value.Text(text)
}

func (a *attempt) headersOf(got *reply) value.Value {
	headers := value.Vars{}
	for name, values := range got.header {
		if headers[name] = value.Text(a.mask.text(strings.Join(values, ", "))); name == "Set-Cookie" &&
			a.in.flag("groupSetCookieHeaders") {
			headers[name] = value.Raw([]byte(a.mask.body(encode(values).String())))
		}
	}
	return headers.Object()
}

// callConnector is Camunda 7's HTTP connector. Any status is a result, unless the model asks for errors.
func (a *attempt) callConnector() (value.Vars, error) {
	r, err := a.begin()
	if err != nil {
		return nil, err
	}
	err = cmp.Or(a.timeout(&r.connect, "request-config.connection-timeout", time.Millisecond),
		a.timeout(&r.read, "request-config.socket-timeout", time.Millisecond), a.addBody(r, "payload", ""))
	if err != nil {
		return nil, err
	}
	r.secrets, r.noRedirects = a.takeSecrets(),
		strings.EqualFold(a.in.word("request-config.redirects-enabled"), "false")
	got, err := a.send(r)
	if err != nil {
		return nil, err
	}
	askedToRepeat := got.retryAfter() > 0 && a.job.Retries > 1 &&
		(got.status == http.StatusTooManyRequests || got.status == http.StatusServiceUnavailable)
	if askedToRepeat || got.status >= http.StatusBadRequest && a.in.flag("request-config.throw-http-error") {
		return nil, a.refused(r, got)
	}
	status := value.Int(int64(got.status))
	status.Type = value.Integer
	return value.Vars{
		"statusCode": status, "headers": a.headersOf(got), "response": value.Text(a.mask.body(got.body)),
	}, nil
}

// addBody writes an input as the request's Content-Type asks: as a form, or else as text or JSON.
func (a *attempt) addBody(r *request, path, defaultType string) error {
	body := a.in.get(path)
	if body == nil || body == "" || !slices.Contains([]string{"POST", "PUT", "PATCH", "DELETE"}, r.method) {
		return nil
	}
	if r.header.Get("Content-Type") == "" && defaultType != "" {
		r.header.Set("Content-Type", defaultType)
	}
	kind, _, _ := mime.ParseMediaType(r.header.Get("Content-Type"))
	if marked, isText := body.(string); isText {
		pieces, err := a.pieces(marked)
		r.body = []byte(join(escapeValues(pieces, kind, a.job.Type == HTTP)))
		return err
	}
	body, err := a.resolve(body)
	if err != nil {
		return err
	}
	if members, ok := body.(map[string]any); ok && a.in.flag("ignoreNullValues") {
		dropNulls(members)
	}
	switch kind {
	case "application/x-www-form-urlencoded":
		form := url.Values{}
		err = eachMember("a form's body", body, form.Add)
		r.body = []byte(form.Encode())
	case "multipart/form-data":
		var b bytes.Buffer
		form := multipart.NewWriter(&b)
		// Writes to memory do not fail.
		err = eachMember("a form's body", body, func(name, text string) { _ = form.WriteField(name, text) })
		_ = form.Close()
		r.body = b.Bytes()
		r.header.Set("Content-Type", form.FormDataContentType())
	default:
		r.body = encode(body).JSON
	}
	return err
}

func dropNulls(members map[string]any) {
	for name, v := range members {
		if inner, ok := v.(map[string]any); ok {
			dropNulls(inner)
		} else if v == nil {
			delete(members, name)
		}
	}
}

// escapeValues keeps each value within its place in a body that the model writes as text of some media type. A model
// for Camunda escapes or assembles such values itself, so unless strict is set, only what would break JSON is touched.
func escapeValues(pieces []piece, kind string, strict bool) []piece {
	var escape func(string) string
	switch text := strings.TrimSpace(join(pieces)); {
	case strings.HasSuffix(kind, "json"), kind == "" && (strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[")):
		return keepJSON(pieces, strict)
	case !strict || len(pieces) == 1:
	case kind == "application/x-www-form-urlencoded":
		escape = url.QueryEscape
	case strings.HasSuffix(kind, "xml"), kind == "text/html":
		escape = html.EscapeString
	}
	for i, p := range pieces {
		if escape != nil && p.origin == fromData {
			pieces[i].text = escape(p.text)
		}
	}
	return pieces
}

// keepJSON escapes the values that the model's text has put between quotes. If strict is set, it also quotes
// any other that is not one JSON value.
func keepJSON(pieces []piece, strict bool) []piece {
	quoted := false
	for i, p := range pieces {
		if p.origin == fromModel {
			quotes := strings.Count(strings.NewReplacer(`\\`, "", `\"`, "").Replace(p.text), `"`)
			quoted = quoted != (quotes%2 == 1)
		} else if quoted && (strict || p.origin == fromSecret || !json.Valid([]byte(`"`+p.text+`"`))) {
			pieces[i].text = escapeJSON(p.text)
		} else if !quoted && strict && len(pieces) > 1 && !json.Valid([]byte(p.text)) {
			pieces[i].text = `"` + escapeJSON(p.text) + `"`
		}
	}
	return pieces
}
