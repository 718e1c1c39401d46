// Package wire holds the gRPC stubs that are generated from gateway.proto.
//
// A program cannot link both this package and a Zeebe client's own stubs, so
// only the server may import it.
package wire
