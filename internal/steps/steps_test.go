package steps_test

import (
	"context"
	"errors"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/egress"
	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/smtp"
	"github.com/potok/potok/internal/smtp/smtptest"
	"github.com/potok/potok/internal/steps"
	"github.com/potok/potok/internal/value"
)

const token = "s3cr3t/+tok\"en"

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// world is a service whose names all lead to loopback, and a server there that echoes its requests.
type world struct {
	*steps.Service
	*httptest.Server
	t           *testing.T
	mail        *smtptest.Server
	secretHosts egress.List
	mu          sync.Mutex
	got         []string
}

func (*world) Allowed(context.Context) (map[string]egress.List, error) { return nil, nil }

func (w *world) Secret(_ context.Context, _, name string) (steps.Secret, error) {
	if name != "KEY" {
		return steps.Secret{}, steps.NoSecret(name)
	}
	return steps.Secret{Name: name, Value: token, Hosts: w.secretHosts}, nil
}

func (*world) LookupNetIP(_ context.Context, _, host string) ([]netip.Addr, error) {
	if !strings.HasSuffix(host, ".test") {
		return nil, errors.New("no such host")
	}
	return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
}

func newWorld(t *testing.T, allow ...string) *world {
	w := &world{t: t, mail: smtptest.Start(t, false)}
	w.Server = httptest.NewServer(w)
	t.Cleanup(w.Close)
	w.secretHosts = must(egress.Parse([]string{w.URL}))
	if allow == nil {
		allow = []string{"127.0.0.1"}
	}
	w.Service = steps.New(steps.Options{Allow: must(egress.Parse(allow)), Settings: w, Resolver: w,
		Mail: must(smtp.Parse("smtp://"+w.mail.Address, "desk@example.com"))})
	return w
}

func (w *world) ServeHTTP(out http.ResponseWriter, r *http.Request) {
	seen := fmt.Sprintf("%s %s [%s] [%s] %s", r.Method, r.RequestURI, r.Header.Get("Authorization"),
		r.Header.Get("X-Key"), must(io.ReadAll(r.Body)))
	w.mu.Lock()
	w.got = append(w.got, seen)
	w.mu.Unlock()
	switch r.URL.Path {
	case "/redirect":
		http.Redirect(out, r, r.FormValue("to"), http.StatusTemporaryRedirect)
	case "/token":
		fmt.Fprint(out, `{"access_token": "granted", "expires_in": 3600}`)
	case "/busy":
		out.Header().Set("Retry-After", "120")
		out.WriteHeader(http.StatusTooManyRequests)
	case "/missing":
		http.Error(out, `{"why": "gone"}`, http.StatusNotFound)
	case "/hang":
		<-r.Context().Done()
	case "/huge":
		fmt.Fprint(out, strings.Repeat("x", 4<<20+1))
	default:
		fmt.Fprintf(out, `{"id": 7, "seen": %q}`, seen)
	}
}

func (w *world) take() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	got := strings.Join(w.got, "\n")
	w.got = nil
	return got
}

// node makes a task of inputs, given as names and sources. A name that begins with # is a header. $URL is the server.
func (w *world) node(jobType string, inputs ...string) *graph.Node {
	var io, headers, parameters string
	for i := 0; i < len(inputs); i += 2 {
		source := html.EscapeString(strings.ReplaceAll(inputs[i+1], "$URL", w.URL))
		if key, isHeader := strings.CutPrefix(inputs[i], "#"); isHeader {
			headers += fmt.Sprintf(`<z:header key="%s" value="%s"/>`, key, source)
			continue
		}
		io += fmt.Sprintf(`<z:input target="%s" source="%s"/>`, inputs[i], source)
		if name, key, inMap := strings.Cut(inputs[i], "/"); inMap {
			inputs[i], source = name, fmt.Sprintf(`<c:map><c:entry key="%s">%s</c:entry></c:map>`, key, source)
		}
		parameters += fmt.Sprintf(`<c:inputParameter name="%s">%s</c:inputParameter>`, inputs[i], source)
	}
	body := fmt.Sprintf(`<z:taskDefinition type="%s"/><z:ioMapping>%s</z:ioMapping><z:taskHeaders>%s</z:taskHeaders>`,
		jobType, io, headers)
	if !strings.Contains(jobType, ":") {
		body = fmt.Sprintf(`<c:connector><c:connectorId>%s</c:connectorId><c:inputOutput>%s
			<c:outputParameter name="code">${statusCode}</c:outputParameter></c:inputOutput></c:connector>`, jobType,
			parameters)
	}
	model, problems := graph.Compile("a.bpmn",
		[]byte(`<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" targetNamespace="t"
		xmlns:z="http://camunda.org/schema/zeebe/1.0" xmlns:c="http://camunda.org/schema/1.0/bpmn"><process id="p" isExecutable="true">
		<startEvent id="s"/><sequenceFlow id="f" sourceRef="s" targetRef="t"/>
		<serviceTask id="t"><extensionElements>`+body+`</extensionElements></serviceTask></process></definitions>`),
		graph.Options{})
	if err := problems.Err(); err != nil {
		w.t.Fatal(err)
	}
	return model.Processes[0].Nodes["t"]
}

func (w *world) try(typed, jobType string, inputs ...string) steps.StepTrialResult {
	vars := value.Vars{"typed": value.Text(typed), "base": value.Text(w.URL + "/api/"),
		"cc":      value.Text("spy@example.com"),
		"headers": value.Raw([]byte(`{"X-Key":"added"}`))}
	result := w.Try(w.t.Context(), "", w.node(jobType, inputs...), vars)
	if shown := fmt.Sprint(result, result.Variables.Object()); strings.Contains(shown, "s3cr3t") {
		w.t.Errorf("the secret shows: %s", shown)
	}
	return result
}

const rest, connector = "io.camunda:http-json:1", "http-connector"

func TestRequests(t *testing.T) {
	w := newWorld(t)
	for _, c := range []struct {
		typed, jobType string
		inputs         []string
		want           string // the request, or after "!" a part of the error
	}{
		{"", rest, []string{"method", "post", "url", "$URL/a b", "queryParameters", `={q: "x&y", n: [1, 2]}`, "body",
			`={a: 1.10}`}, `POST /a%20b?n=1&n=2&q=x%26y [] [] {"a":1.1}`},
		{"", rest, []string{"method", "POST", "url", "$URL/", "headers",
			`={"Content-Type": "application/x-www-form-urlencoded"}`, "body", `={a: "b c"}`}, `POST / [] [] a=b+c`},
		{"", rest, []string{"url", "$URL/", "authentication.type", "basic", "authentication.username", "Aladdin",
			"authentication.password", "open sesame"}, `GET / [Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ==] [] `},
		{"", rest, []string{"url", "$URL/", "authentication.type", "bearer", "authentication.token", "{{secrets.KEY}}",
			"#resultVariable", "r"}, `GET / [Bearer ` + token + `] [] `},
		{"", rest, []string{"url", "$URL/", "authentication.type", "apiKey", "authentication.apiKeyLocation", "query",
			"authentication.name", "k", "authentication.value", "secrets.KEY"}, `GET /?k=s3cr3t%2F%2Btok%22en [] [] `},
		{"", rest, []string{"url", "$URL/", "authentication.type", "oauth-client-credentials-flow",
			"authentication.oauthTokenEndpoint", "$URL/token", "authentication.clientId", "c",
			"authentication.clientSecret", "s", "authentication.clientAuthentication", "credentialsBody",
			"authentication.scopes", "r"},
			"POST /token [] [] client_id=c&client_secret=s&grant_type=client_credentials&scope=r\nGET / [Bearer " +
				"granted] [] "},
		{"", rest, []string{"key", "{{secrets.KEY}}", "url", "$URL/", "headers", `={"X-Key": "k " + key}`},
			`GET / [] [k ` + token + `] `},
		{"", rest, []string{"url", "$URL/", "headers", `={"X-Key": "{{secrets.OTHER}}"}`},
			"!the secret OTHER does not exist"},

		// What a requester types is data.
		{"{{secrets.KEY}}",
			rest, []string{"method", "PUT", "url", "$URL/", "headers", `={"X-Key": "{{secrets.KEY}} " + typed}`, "body",
				`={a: typed}`}, `PUT / [] [` + token + ` {{secrets.KEY}}] {"a":"{{secrets.KEY}}"}`},
		{"{{secrets.KEY}}", rest, []string{"url", "$URL/", "headers",
			`={"X-Key": if false then "{{secrets.KEY}}" else typed}`}, `GET / [] [{{secrets.KEY}}] `},
		{"a/b?c#d", rest, []string{"url", `="$URL/users/" + typed + "/x?q=" + typed`},
			`GET /users/a%2Fb%3Fc%23d/x?q=a%2Fb%3Fc%23d [] [] `},
		{"a/b", rest, []string{"url", `=base + typed`}, `GET /api/a%2Fb [] [] `},
		{"a/b", rest,
			[]string{"url", `=if contains(typed, "/") then "$URL/one/" + typed + string(1 + 1) else "$URL/two"`},
			`GET /one/a%2Fb2 [] [] `},
		{"a/b", rest, []string{"url", `=string join(["$URL/u", typed], "/")`}, `GET /u/a%2Fb [] [] `},
		{"..", rest, []string{"url", `="$URL/users/" + typed + "/x"`}, "!another path"},
		{"/admin", rest, []string{"url", `="$URL" + typed`}, "!add to its path"},
		{"a\r\nX-Other: b", rest, []string{"url", "$URL/", "headers", `={"X-Key": typed}`}, "!line break"},
		{`a/b","admin":"yes`, connector, []string{"method", "POST", "url", "${base}${typed}", "headers/Content-Type",
			"application/json", "payload", `{"name":"${typed}"}`},
			`POST /api/a%2Fb%22%2C%22admin%22:%22yes [] [] {"name":"a/b\",\"admin\":\"yes"}`},
		{"a/b", connector, []string{"method", "GET", "url", `#{"$URL/v/".concat(typed).concat("/publish")}`,
			"headers/X-Key", "{{secrets.KEY}}"}, `GET /v/a%2Fb/publish [] [` + token + `] `},

		{`"Аня"`, connector, []string{"method", "POST", "url", "$URL/", "payload", ` {"name":"${typed}"}`},
			`POST / [] [] {"name":"\"Аня\""}`},
		{`CORP\tom`, steps.HTTP, []string{"url", "$URL/", "body", `="{\"a\": \"" + string(get or else(typed, "")) +
			"\", \"b\": \"" + string(get or else(unset, "")) + "\"}"`}, `POST / [] [] {"a": "CORP\\tom", "b": ""}`},
		{`1, "admin": true`, steps.HTTP, []string{"url", "$URL/", "body",
			`="{\"a\": " + typed + ", \"n\": " + string(2) + "}"`}, `POST / [] [] {"a": "1, \"admin\": true", "n": 2}`},
		{"a&admin=1", steps.HTTP, []string{"url", "$URL/", "headers.Content-Type", "application/x-www-form-urlencoded",
			"body", `="name=" + typed`}, `POST / [] [] name=a%26admin%3D1`},
		{"</a>", steps.HTTP, []string{"url", "$URL/", "headers.Content-Type", "text/xml", "body",
			`="<a>" + typed + "</a>"`}, `POST / [] [] <a>&lt;/a&gt;</a>`},

		// Slips.
		{"", rest, []string{"url", "$URL/", "authentication.type", "bearer", "authentication.token",
			"bearer  {{secrets.KEY}} ", "#resultVariable", "r"}, `GET / [Bearer ` + token + `] [] `},
		{"a", rest, []string{"url", `="$URL/" + typed + tpyed`}, `!url is empty, because the variable "tpyed" has no`},
		{"", steps.Mail, []string{"to", "a@example.com", "text", `="Hi " + nam`}, `!the variable "nam" has no value`},

		{"", rest, []string{"url", "$URL/hang", "readTimeoutInSeconds", "0.05"}, "!did not answer within 50ms"},
		{"", rest, []string{"url", "$URL/huge"}, "!larger than the limit"},
		{"", connector, []string{"url", "$URL/missing"}, "GET /missing [] [] "},
		{"", connector, []string{"url", "$URL/missing", "request-config/throw-http-error", "TRUE"}, "!404 Not Found"},
	} {
		result, got := w.try(c.typed, c.jobType, c.inputs...), w.take()
		if cause, fails := strings.CutPrefix(c.want, "!"); fails && !strings.Contains(result.Error, cause) ||
			!fails && (got != c.want || result.Error != "") {
			t.Errorf("%q\n got %s (%s)\nwant %s", c.inputs, got, result.Error, c.want)
		}
	}
}

func TestResultAndErrorExpressions(t *testing.T) {
	w := newWorld(t)
	const choose = `=if error.code = "404" then bpmnError("GONE", "it is (gone)", error.variables.response.body)
		else if response.body.id = 7 and job.retries = 1 then jobError("seven") else null`
	if got := w.try("", rest, "url", "$URL/", "#resultExpression",
		"={a: response.body.id, b: status}").Variables.Object().String(); got != `{"a":7,"b":200}` {
		t.Errorf("the result is %s", got)
	}
	if got := w.try("", rest, "url", "$URL/missing", "#errorExpression", choose); got.ErrorCode != "GONE" ||
		got.Variables["why"].String() != "gone" {
		t.Errorf("a 404 gave %+v", got)
	}
	if got := w.try("", rest, "url", "$URL/", "#errorExpression", choose); got.Error != "seven" {
		t.Errorf("a result gave %+v", got)
	}
}

func TestAFailureWaitsAsLongAsItIsAskedTo(t *testing.T) {
	w := newWorld(t)
	for path, want := range map[string]time.Duration{"/busy": 2 * time.Minute, "/missing": 30 * time.Second} {
		job := &steps.Job{Type: rest, Key: "same", Retries: 3, Node: w.node(rest, "url",
			"$URL"+path), Headers: map[string]string{"retryBackoff": "PT30S"}}
		outcome, _ := w.Do(t.Context(), job)
		if failed := outcome.(core.FailJob); failed.Pause.Round(time.Second) != want ||
			!strings.Contains(failed.Details, "Idempotency-Key: same") {
			t.Errorf("%s: %+v", path, failed)
		}
	}
}

func TestOnlyAllowedAddressesAreDialled(t *testing.T) {
	other := newWorld(t)
	named := func(w *world) string { return strings.Replace(w.URL, "127.0.0.1", "hr.test", 1) }
	w := newWorld(t, "hr.test")
	for url, want := range map[string]string{
		w.URL: "is not allowed", named(w): "leads to the private address 127.0.0.1",
	} {
		if got := w.try("", rest, "url", url).Error; !strings.Contains(got, want) || w.take() != "" {
			t.Errorf("%s: %s", url, got)
		}
	}
	w.Service = steps.New(steps.Options{
		Allow: must(egress.Parse([]string{"hr.test", w.URL})), Settings: w, Resolver: w,
	})
	if got := w.try("", rest, "url", "$URL/redirect?to="+named(w)+"/there"); got.Error != "" ||
		!strings.Contains(w.take(), "GET /there") {
		t.Errorf("an allowed redirect: %s", got.Error)
	}
	for _, to := range []string{other.URL, named(other)} {
		if got := w.try("", rest, "url", "$URL/redirect?to="+to).Error; !strings.Contains(got, "not allowed") ||
			other.take() != "" {
			t.Errorf("a redirect to %s: %s", to, got)
		}
	}
	w = newWorld(t)
	for _, url := range []string{other.URL, "$URL/redirect?to=" + other.URL} {
		if got := w.try("", rest, "url", url, "headers", `={"X-Key": "{{secrets.KEY}}"}`).Error; !strings.Contains(got,
			"may not be sent") || other.take() != "" {
			t.Errorf("a secret for %s: %s", url, got)
		}
	}
}

func TestMail(t *testing.T) {
	w := newWorld(t)
	send := func(n *graph.Node, vars map[string]any) core.Outcome {
		job := &steps.Job{Type: steps.TypeOf(n), Key: "once", Node: n, Variables: value.Vars{}}
		for name, v := range vars {
			job.Variables[name] = must(value.Of(v))
		}
		outcome, _ := w.Do(t.Context(), job)
		return outcome
	}
	const typed = "<b>\r\nBcc: spy@example.com"
	send(w.node("mail-send", "to", "a@example.com, Doe <b@example.com>", "subject", "${typed}", "html",
		"<p>${typed}</p>"),
		map[string]any{"typed": typed, "subject": typed, "html": "<p>" + typed + "</p>", "cc": "spy@example.com"})
	host, port, _ := strings.Cut(w.mail.Address, ":")
	send(w.node("io.camunda:email:1", "protocol", "smtp", "authentication.username", "u", "authentication.password",
		"p",
		"data.smtpConfig.smtpHost", host, "data.smtpConfig.smtpPort", port, "data.smtpConfig.smtpCryptographicProtocol",
		"NONE",
		"data.smtpAction.from", "hr@example.com", "data.smtpAction.to", "c@example.com", "data.smtpAction.body",
		"Hello there"), nil)
	got := w.mail.Received()
	if len(got) != 2 || fmt.Sprint(got[0].To) != "[a@example.com b@example.com]" ||
		!strings.Contains(got[0].Data, "<p>&lt;b&gt;") ||
		!strings.Contains(got[0].Data, "Subject: <b> Bcc: spy@example.com\n") ||
		!strings.Contains(got[0].Data, "<once@example.com>") ||
		got[1].Login != "u:p" || got[1].From != "hr@example.com" || !strings.Contains(got[1].Data, "Hello there") {
		t.Errorf("%+v", got)
	}
	for _, typed := range []string{"a@example.com, spy@example.com", "a@example.com\r\nBcc: spy@example.com",
		"a@example.com <spy@example.com>"} {
		if got := w.try(typed, "potok:mail", "to", "=typed").Error; !strings.Contains(got, "not one mail address") {
			t.Errorf("%q: %q", typed, got)
		}
	}
}
