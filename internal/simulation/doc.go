// Package simulation tests the real runner and store against injected faults.
// It has only tests; docs/reliability.md describes them.
//
// A seed decides the models, the callers' commands, the order in which
// concurrent calls reach the database, and the faults. To replay one:
//
//	go test ./internal/simulation -run Simulation -first SEED -seeds 1 -v
package simulation
