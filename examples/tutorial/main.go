// Tutorial is the worker of docs/tutorial.md. It orders equipment for the server in POTOK_SERVER.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/potok/potok"
)

// Request names the variables that the job needs.
type Request struct {
	Item string `json:"item"`
}

// Order holds the variables that the job gives back.
type Order struct {
	Price int `json:"price"`
}

var prices = map[string]int{"laptop": 1200, "monitor": 300}

func order(_ context.Context, job potok.Job[Request]) (Order, error) {
	price, ok := prices[job.Input.Item]
	if !ok {
		return Order{}, potok.Permanent(fmt.Errorf("the supplier has no %q", job.Input.Item))
	}
	return Order{Price: price}, nil
}

func main() {
	worker, err := potok.NewWorker(os.Getenv("POTOK_SERVER"))
	if err != nil {
		log.Fatal(err)
	}
	if err := potok.Handle(worker, "order-equipment", order); err != nil {
		log.Fatal(err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	<-ctx.Done()
	if err := worker.Close(); err != nil {
		log.Print(err)
	}
}
