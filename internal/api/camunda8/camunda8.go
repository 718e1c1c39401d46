// Package camunda8 speaks Camunda 8's two protocols: the Zeebe gRPC gateway and
// the REST API under /v2.
//
// It only translates. Commands go to the engine and reads to the queries. Each
// command is translated once, from its gRPC message: a REST route builds that
// message, and renders the reply as JSON.
package camunda8

import (
	"context"
	"log/slog"
	"net"
	"strconv"
	"strings"
	"time"

	"google.golang.org/grpc/metadata"

	"github.com/potok/potok/internal/api/camunda8/wire"
	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/engine"
	"github.com/potok/potok/internal/engine/ops"
	"github.com/potok/potok/internal/engine/query"
	"github.com/potok/potok/internal/graph"
)

const (
	// version is the release of Camunda whose protocols are served. Modeler
	// checks a diagram against it.
	version   = "8.9.0"
	partition = 1
	// requestTimeout is how long a call waits for a result, unless it says.
	requestTimeout = 15 * time.Second
)

// Options are what a Gateway works with. Those with a comment are optional.
type Options struct {
	Engine    *engine.Engine
	Query     *query.Service
	Ops       *ops.Service
	Directory *auth.Service
	Log       *slog.Logger
	// SharedBusinessIDs lets running instances of a process have the same business id.
	SharedBusinessIDs bool
	// PublicURL is where links to documents lead. By default it is the address that the caller used.
	PublicURL string
	// Clock lets callers set the engine's time.
	Clock Clock
}

// Gateway serves both protocols. See [Gateway.Door] and [Gateway.GRPC].
type Gateway struct {
	wire.UnimplementedGatewayServer
	engine            *engine.Engine
	query             *query.Service
	ops               *ops.Service
	directory         *auth.Service
	log               *slog.Logger
	sharedBusinessIDs bool
	publicURL         string
	clock             Clock
}

// New returns a gateway.
func New(o Options) *Gateway {
	return &Gateway{
		engine: o.Engine, query: o.Query, ops: o.Ops, directory: o.Directory, log: o.Log,
		sharedBusinessIDs: o.SharedBusinessIDs, publicURL: o.PublicURL, clock: o.Clock,
	}
}

// Topology describes the server as one broker with one partition.
func (g *Gateway) Topology(ctx context.Context, _ *wire.Empty) (*wire.Cluster, error) {
	return g.cluster(strings.Join(metadata.ValueFromIncomingContext(ctx, ":authority"), "")), nil
}

// cluster places the broker at the address by which the caller came.
func (g *Gateway) cluster(address string) *wire.Cluster {
	broker := &wire.Cluster_Broker{
		Host: address, Version: version, Partitions: []*wire.Cluster_Partition{{Id: partition}},
	}
	if host, port, err := net.SplitHostPort(address); err == nil {
		n, _ := strconv.ParseUint(port, 10, 16) // no client dials it
		broker.Host, broker.Port = host, int32(n)
	}
	return &wire.Cluster{
		Brokers: []*wire.Cluster_Broker{broker}, Size: 1, Partitions: 1, Replicas: 1, Version: version, Id: "potok",
	}
}

// elementID gives the body of a loop the id of its activity, as Zeebe does.
func elementID(id string) string { return strings.TrimSuffix(id, graph.BodySuffix) }

// empty is the reply of a call that has nothing to tell.
func empty(err error) (*wire.Empty, error) { return &wire.Empty{}, err }
