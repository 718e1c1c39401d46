package server_test

import (
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/potok/potok/internal/api/camunda8/wire"
	"github.com/potok/potok/internal/server"
)

// A worker keeps the provider and the audience that it has with Camunda.
func TestCamunda8TrustsTheProvider(t *testing.T) {
	p := startProvider(t, fields{"sub": "u1", "client_id": "billing", "aud": "zeebe-api"})
	s, err := server.Start(t.Context(), server.Config{
		Storage: server.Storage{Data: t.TempDir()}, Listen: "127.0.0.1:0", GRPCListen: "127.0.0.1:0",
		AdminPassword: adminPassword,
		OIDC:          server.OIDC{Issuer: p.URL, ClientID: "potok", Audience: "zeebe-api"},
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
	rest := caller{t: t, base: s.URL, client: p.Client()}
	publish := func(claims fields, httpStatus int, code codes.Code) {
		t.Helper()
		bearer := "Bearer " + p.token(p.key, claims)
		rest.as(bearer).want(httpStatus, "POST /v2/messages/publication", fields{"name": "paid"})
		ctx := metadata.AppendToOutgoingContext(t.Context(), "authorization", bearer)
		if _, err := wire.NewGatewayClient(connection).
			PublishMessage(ctx, &wire.Publish{Name: "paid"}); status.Code(err) != code {
			t.Errorf("got %v, want %v", err, code)
		}
	}
	publish(nil, 403, codes.PermissionDenied)
	rest.as(basic("admin", adminPassword)).want(204, "PUT /api/v1/grants",
		fields{"user": "billing", "roles": []string{"worker"}})
	publish(nil, 200, codes.OK)
	publish(fields{"aud": "another"}, 401, codes.Unauthenticated)
}
