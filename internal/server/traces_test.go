package server_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	otlp "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	spans "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"

	"github.com/potok/potok/internal/api/camunda8/wire"
	"github.com/potok/potok/internal/server"
)

// The example of the W3C's Trace Context.
const (
	traceID     = "4bf92f3577b34da6a3ce929d0e0e4736"
	traceparent = "00-" + traceID + "-00f067aa0ba902b7-01"
)

// collector receives OTLP. A server sends what is left when it closes.
type collector struct {
	otlp.UnimplementedTraceServiceServer
	mu    sync.Mutex
	spans []*spans.Span
	bytes []byte
}

func (c *collector) Export(
	_ context.Context, r *otlp.ExportTraceServiceRequest,
) (*otlp.ExportTraceServiceResponse, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.bytes, _ = proto.MarshalOptions{}.MarshalAppend(c.bytes, r)
	for _, resource := range r.ResourceSpans {
		for _, scope := range resource.ScopeSpans {
			c.spans = append(c.spans, scope.Spans...)
		}
	}
	return &otlp.ExportTraceServiceResponse{}, nil
}

// collect sets the variables that lead servers to a new collector.
func collect(t *testing.T, protocol string) *collector {
	c := &collector{}
	t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", protocol)
	if protocol == "grpc" {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		receiver := grpc.NewServer()
		otlp.RegisterTraceServiceServer(receiver, c)
		go func() { _ = receiver.Serve(listener) }()
		t.Cleanup(receiver.Stop)
		t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "http://"+listener.Addr().String())
		return c
	}
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var request otlp.ExportTraceServiceRequest
		body, _ := io.ReadAll(r.Body)
		if err := proto.Unmarshal(body, &request); err != nil || r.URL.Path != "/v1/traces" {
			t.Error(r.URL, err)
		}
		_, _ = c.Export(r.Context(), &request)
	}))
	t.Cleanup(receiver.Close)
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", receiver.URL)
	return c
}

func (c *collector) named(t *testing.T, name string) *spans.Span {
	t.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	var names []string
	for _, s := range c.spans {
		if names = append(names, s.Name); s.Name == name {
			return s
		}
	}
	t.Fatalf("no span is named %q, only %q", name, names)
	return nil
}

func positionOf(s *spans.Span) string { return fmt.Sprintf("00-%x-%x-01", s.TraceId, s.SpanId) }

// chain checks that each span is the child of the one before it, and the first that of a traceparent.
func (c *collector) chain(t *testing.T, parent string, names ...string) {
	t.Helper()
	for _, name := range names {
		s := c.named(t, name)
		if got := fmt.Sprintf("00-%x-%x-01", s.TraceId, s.ParentSpanId); got != parent {
			t.Errorf("the parent of %q is %s, want %s", name, got, parent)
		}
		parent = positionOf(s)
	}
}

func relayModel(url string) string {
	return `<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" targetNamespace="t"
		xmlns:camunda="http://camunda.org/schema/1.0/bpmn"><process id="relay" isExecutable="true">
	<startEvent id="s"/><sequenceFlow id="f1" sourceRef="s" targetRef="a"/>
	<serviceTask id="a" camunda:type="external" camunda:topic="a"/><sequenceFlow id="f2" sourceRef="a" targetRef="b"/>
	<serviceTask id="b" camunda:type="external" camunda:topic="b"/><sequenceFlow id="f3" sourceRef="b" targetRef="c"/>
	<serviceTask id="c" camunda:type="external" camunda:topic="c"/>
	<sequenceFlow id="f4" sourceRef="c" targetRef="call"/>
	<serviceTask id="call" camunda:asyncBefore="true" camunda:type="external" camunda:topic="potok:http">
		<extensionElements><camunda:inputOutput><camunda:inputParameter name="url">` + url +
		`/${card}?key={{secrets.KEY}}</camunda:inputParameter></camunda:inputOutput></extensionElements>
	</serviceTask></process></definitions>`
}

func TestATraceFollowsARequestThroughARestartAndEveryKindOfWorker(t *testing.T) {
	c := collect(t, "http/protobuf")
	t.Setenv("OTEL_SERVICE_NAME", "orders-engine")
	bank := newOutside(t, func(http.ResponseWriter, *http.Request, int) {})
	config := server.Config{Storage: server.Storage{Data: t.TempDir()}, NoAuth: true, AllowCall: []string{bank.URL}}
	n := startNode(t, config)
	n.want(204, "PUT /api/v1/secrets/KEY", fields{"value": "private-key", "hosts": []string{bank.URL}})
	n.post(201, "/deployments", files{"relay.bpmn": relayModel(bank.URL)})
	instance := n.with("traceparent", traceparent).post(201, "/instances",
		fields{"process": "relay", "businessKey": "private-order", "variables": fields{"card": "private-card"}})
	_ = n.Close()

	n = startNode(t, config)
	// This worker continues the trace, and the next two know nothing of it.
	a := n.post(200, "/jobs/activate", fields{"type": "a"})
	worker := n.with("traceparent", a.text("items.0.traceparent"))
	worker.post(204, "/jobs/"+a.text("items.0.key")+"/complete", nil)
	b := n.want(200, "POST /engine-rest/external-task/fetchAndLock", fields{"workerId": "w", "maxTasks": 1,
		"topics": []fields{{"topicName": "b", "lockDuration": 60_000, "includeExtensionProperties": true}}})
	n.want(204, "POST /engine-rest/external-task/"+b.text("0.id")+"/complete", fields{"workerId": "w"})
	job := n.want(200, "POST /v2/jobs/activation", fields{"type": "c", "timeout": 60_000, "maxJobsToActivate": 1})
	n.want(204, "POST /v2/jobs/"+job.text("jobs.0.jobKey")+"/failure",
		fields{"retries": 1, "errorMessage": "private-error"})
	n.want(204, "POST /v2/jobs/"+job.text("jobs.0.jobKey")+"/completion", nil)
	_, sent := bank.await(t, "/private-card?key=private-key")
	n.reaches("GET /api/v1/instances/"+instance.text("key"), nil, "state", "completed")
	n.want(400, "GET /api/v1/users/private-name?q=private-query", nil)
	_ = n.Close()

	c.chain(t, traceparent, "POST /api/v1/instances", "step Start relay", "POST /api/v1/jobs/{key}/complete",
		"step CompleteJob a", "step CompleteJob b", "step CompleteJob c", "step Fire call", "job potok:http",
		"step CompleteJob call")
	call := "GET " + strings.TrimPrefix(bank.URL, "http://")
	c.chain(t, positionOf(c.named(t, "job potok:http")), call)
	for name, handed := range map[string]string{
		"step CompleteJob a": b.text("0.extensionProperties.traceparent"),
		"step CompleteJob b": job.text("jobs.0.customHeaders.traceparent"), call: sent.Get("traceparent"),
	} {
		if want := positionOf(c.named(t, name)); handed != want {
			t.Errorf("after %q the other side got %q, want %s", name, handed, want)
		}
	}
	links, request := c.named(t, "step CompleteJob c").Links, c.named(t, "POST /v2/jobs/{key}/completion")
	if len(links) != 1 || !slices.Equal(links[0].SpanId, request.SpanId) {
		t.Errorf("the step does not link to the worker's request: %v", links)
	}
	if status := c.named(t, "step FailJob c").Status; status.Code != spans.Status_STATUS_CODE_ERROR {
		t.Errorf("a failed job has the status %v", status)
	}
	if sent := string(c.bytes); strings.Contains(sent, "private-") || !strings.Contains(sent, "orders-engine") {
		t.Errorf("the spans hold something private, or lack the service's name: %q", sent)
	}
}

func TestATraceFollowsATicketThroughTheOutbox(t *testing.T) {
	c := collect(t, "http/protobuf")
	n := startNode(t, server.Config{NoAuth: true})
	n.post(201, "/workspaces", fields{"key": "it", "processKey": "order"})
	n.post(201, "/workspaces/it/deployments", files{"order.bpmn": model(orderSketch)})
	n.with("traceparent", traceparent).post(201, "/workspaces/it/tickets", fields{"title": "private-title"})
	n.reaches("GET /api/v1/jobs", nil, "items.#", "1")
	_ = n.Close()
	c.chain(t, traceparent, "POST /api/v1/workspaces/{key}/tickets", "outbox start", "step Start order")
	if strings.Contains(string(c.bytes), "private-") {
		t.Errorf("the spans hold the title: %q", c.bytes)
	}
}

func TestATraceFollowsAGRPCCallAndAMessageThatWaits(t *testing.T) {
	c := collect(t, "grpc")
	s, err := server.Start(t.Context(), server.Config{
		Storage: server.Storage{Data: t.TempDir()}, Listen: "127.0.0.1:0", GRPCListen: "127.0.0.1:0", NoAuth: true,
	})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	connection, err := grpc.NewClient(s.GRPCAddress, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		t.Fatal(err)
	}
	defer connection.Close()
	rest := caller{t: t, base: s.URL, client: &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}}
	rest.deploy("process pay\n start s\n catch paid message=paid\n job ship\n s -> paid -> ship")
	ctx := metadata.AppendToOutgoingContext(t.Context(), "traceparent", traceparent)
	message := &wire.Publish{Name: "paid", CorrelationKey: "7", TimeToLive: 600_000}
	if _, err := wire.NewGatewayClient(connection).PublishMessage(ctx, message); err != nil {
		t.Fatal(err)
	}
	rest.post(201, "/instances", fields{"process": "pay", "businessKey": "7"})
	job := rest.post(200, "/jobs/activate", fields{"type": "ship", "waitSeconds": 60})
	_ = s.Close()
	c.chain(t, traceparent, "gateway_protocol.Gateway/PublishMessage", "step Deliver")
	job.has(t, "items.0.traceparent", positionOf(c.named(t, "step Deliver")))
}

func TestTheVariablesTurnTracingOff(t *testing.T) {
	for name, setting := range map[string]string{
		"OTEL_SDK_DISABLED": "True", "OTEL_TRACES_EXPORTER": "none", "OTEL_EXPORTER_OTLP_ENDPOINT": "",
		"OTEL_TRACES_SAMPLER": "always_off",
	} {
		t.Run(name, func(t *testing.T) {
			c := collect(t, "http/protobuf")
			t.Setenv(name, setting)
			n := startNode(t, server.Config{NoAuth: true})
			n.deploy(orderSketch)
			n.with("traceparent", traceparent).start("order", nil)
			handed := n.post(200, "/jobs/activate", fields{"type": "charge"}).text("items.0.traceparent")
			_ = n.Close()
			if len(c.spans) > 0 || handed != "" && !strings.HasSuffix(handed, "-00") {
				t.Errorf("there are %d spans, and the worker got %q", len(c.spans), handed)
			}
		})
	}
}

func TestAMistakeInTheTracingVariablesIsNamed(t *testing.T) {
	for _, bad := range [][3]string{
		{"OTEL_TRACES_EXPORTER", "zipkin", "takes otlp or none"},
		{"OTEL_EXPORTER_OTLP_PROTOCOL", "udp", "takes http/protobuf"},
		{"OTEL_EXPORTER_OTLP_ENDPOINT", "127.0.0.1:4318", "must begin with http://"},
		{"OTEL_EXPORTER_OTLP_HEADERS", "Authorization: Bearer abc", "takes name=value pairs"},
		{"OTEL_EXPORTER_OTLP_TRACES_HEADERS", "Authorization: Basic YQ==", "takes name=value pairs"},
		{"OTEL_TRACES_SAMPLER", "ratio", "takes always_on"},
		{"OTEL_TRACES_SAMPLER_ARG", "1%", "a share from 0 to 1"},
		{"OTEL_TRACES_SAMPLER_ARG", "10", "a share from 0 to 1"},
	} {
		t.Run(bad[0], func(t *testing.T) {
			collect(t, "http/protobuf")
			t.Setenv("OTEL_TRACES_SAMPLER", "parentbased_traceidratio")
			t.Setenv(bad[0], bad[1])
			config := server.Config{
				Storage: server.Storage{Data: t.TempDir()}, Listen: "127.0.0.1:0", GRPCListen: "off",
			}
			if _, err := server.Start(t.Context(), config); err == nil || !strings.Contains(err.Error(), bad[2]) {
				t.Errorf("got %v", err)
			}
		})
	}
}
