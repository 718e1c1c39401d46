package load

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"time"
)

// Order is what the benchmark asks of a side: a program that embeds one engine.
type Order struct {
	Plan
	// File is a SQLite database, or else URL is a PostgreSQL one.
	File, URL string

	// The rest are for Potok alone.

	// CommitDelay is added to each commit on SQLite.
	CommitDelay time.Duration
	Retention   time.Duration
	// Growth names a job to do once at a Size, in place of the plan's rounds.
	Growth string
	Size   int
}

// Side is the whole of a side's main function. It reads an order from standard
// input, and prints the result.
func Side(run func(context.Context, Order) (Result, error)) {
	var order Order
	if err := json.NewDecoder(os.Stdin).Decode(&order); err != nil {
		log.Fatalf("read the order: %v", err)
	}
	result, err := run(context.Background(), order)
	if err == nil {
		err = json.NewEncoder(os.Stdout).Encode(result)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// Steps is the number of steps in the three-step process. Each adds one to a counter.
const Steps = 3

// Stepped checks the counter of instance n, which began at n.
func Stepped(n, counter int64) error {
	if counter != n+Steps {
		return fmt.Errorf("instance %d ended with the counter at %d, not %d", n, counter, n+Steps)
	}
	return nil
}
