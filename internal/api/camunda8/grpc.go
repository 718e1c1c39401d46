package camunda8

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"runtime/debug"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	_ "google.golang.org/grpc/encoding/gzip" // @camunda8/sdk compresses its requests
	health "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/potok/potok/internal/api"
	"github.com/potok/potok/internal/api/camunda8/wire"
)

// GRPC returns the Zeebe gateway behind the gate. Without a TLS configuration it is plain.
func (g *Gateway) GRPC(gate *api.Gate, secure *tls.Config) *grpc.Server {
	options := []grpc.ServerOption{
		grpc.MaxRecvMsgSize(int(gate.Limits.Body)),
		grpc.MaxHeaderListSize(64 << 10),
		grpc.ConnectionTimeout(10 * time.Second),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{
			MinTime: 500 * time.Millisecond, PermitWithoutStream: true,
		}),
		// A worker that has vanished must stop getting jobs.
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: 30 * time.Second, Timeout: 30 * time.Second}),
	}
	if secure != nil {
		options = append(options, grpc.Creds(credentials.NewTLS(secure)))
	}
	server := grpc.NewServer(options...)
	service := wire.Gateway_ServiceDesc
	service.Methods, service.Streams = nil, nil
	// gRPC reads a unary request before any handler runs. As a stream, which is
	// the same on the wire, it is read only once the caller is admitted.
	for _, call := range append(each(wire.Gateway_ServiceDesc.Methods, asStream), wire.Gateway_ServiceDesc.Streams...) {
		call.Handler = traced(gate, call.StreamName, guard(gate, call.StreamName, call.Handler))
		service.Streams = append(service.Streams, call)
	}
	server.RegisterService(&service, g)
	health.RegisterHealthServer(server, healthy{})
	return server
}

func asStream(method grpc.MethodDesc) grpc.StreamDesc {
	return grpc.StreamDesc{StreamName: method.MethodName, Handler: func(server any, stream grpc.ServerStream) error {
		reply, err := method.Handler(server, stream.Context(), stream.RecvMsg, nil)
		if err != nil {
			return err
		}
		return stream.SendMsg(reply)
	}}
}

// admitted is a stream whose context knows the caller.
type admitted struct {
	grpc.ServerStream
	ctx context.Context
}

func (s admitted) Context() context.Context { return s.ctx }

func guard(gate *api.Gate, name string, handle grpc.StreamHandler) grpc.StreamHandler {
	serve := func(server any, stream grpc.ServerStream) (err error) {
		caller, _ := peer.FromContext(stream.Context()) // a server's stream always has one
		authorization := strings.Join(metadata.ValueFromIncomingContext(stream.Context(), "authorization"), ",")
		ctx, leave, err := gate.Admit(stream.Context(), authorization, caller.Addr.String())
		if err != nil {
			refusal := explain(stream.Context(), err)
			if refusal.code == codes.Unavailable {
				refusal.code = codes.ResourceExhausted // the gate is full
			}
			return refusal.status()
		}
		defer leave()
		defer func() {
			if p := recover(); p != nil {
				err = explain(ctx, fmt.Errorf("panic in %s: %v\n%s", name, p, debug.Stack())).status()
			}
		}()
		err = handle(server, admitted{stream, ctx})
		if _, isStatus := status.FromError(err); isStatus {
			return err
		}
		return explain(ctx, err).status()
	}
	return func(server any, stream grpc.ServerStream) error {
		began := time.Now()
		err := serve(server, stream)
		if gate.Observe != nil {
			gate.Observe("zeebe", name, httpStatus(status.Code(err)), time.Since(began))
		}
		return err
	}
}

// httpStatus lets calls be counted with requests.
func httpStatus(code codes.Code) int {
	if problem, ok := problems[code]; ok {
		return problem.Status
	}
	return http.StatusOK
}

// healthy answers gRPC's standard health check, which needs no credentials.
type healthy struct {
	health.UnimplementedHealthServer
}

func (healthy) Check(context.Context, *health.HealthCheckRequest) (*health.HealthCheckResponse, error) {
	return &health.HealthCheckResponse{Status: health.HealthCheckResponse_SERVING}, nil
}
