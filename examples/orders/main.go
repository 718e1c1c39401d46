// Orders is an order service. Run it, and then:
//
//	curl -d '{"id": "A-17", "cents": 4200, "items": ["tea", "cup"]}' 127.0.0.1:8090/orders
//	curl -X POST 127.0.0.1:8090/orders/A-17/paid
//
// An order above 100,000 cents first needs POST /orders/ID/decision/Charge, or /Rejected.
package main

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"log"
	"net/http"
	"time"

	"github.com/potok/potok"
	"github.com/potok/potok/sqlite"
)

func main() {
	s, err := open(context.Background(), 15*time.Minute, potok.Options{}, potok.HandlerOptions{})
	if err == nil {
		err = http.ListenAndServe("127.0.0.1:8090", s.routes())
	}
	log.Fatal(err)
}

type service struct {
	shop
	engine *potok.Engine
}

// open keeps the engine's tables beside the shop's own, so that one transaction can write both.
func open(
	ctx context.Context, patience time.Duration, opts potok.Options, handlers potok.HandlerOptions,
) (s service, err error) {
	if s.engine, err = sqlite.Open(ctx, "orders.db", opts); err != nil {
		return s, err
	}
	if s.DB, err = sql.Open("sqlite", "orders.db?_txlock=immediate&_pragma=busy_timeout(10000)"); err != nil {
		return s, err
	}
	s.options = handlers
	_, err1 := s.ExecContext(ctx, schema)
	_, err2 := s.engine.DeployProcess(ctx, orders(s.shop, patience))
	_, err3 := s.engine.DeployProcess(ctx, nightly(s.shop))
	return s, errors.Join(err1, err2, err3)
}

func (s service) routes() http.Handler {
	mux := http.NewServeMux()
	for route, serve := range map[string]func(*http.Request) error{
		"POST /orders": s.place, "POST /orders/{id}/paid": s.paid, "POST /orders/{id}/decision/{way}": s.decide,
	} {
		mux.HandleFunc(route, func(w http.ResponseWriter, r *http.Request) {
			if err := serve(r); err != nil {
				http.Error(w, err.Error(), http.StatusUnprocessableEntity)
			}
		})
	}
	return http.MaxBytesHandler(mux, 1<<20)
}

// place stores an order and starts its process, both or neither.
func (s service) place(r *http.Request) error {
	var order Order
	if err := json.NewDecoder(r.Body).Decode(&order); err != nil {
		return err
	}
	ctx := r.Context()
	tx, err := s.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it does nothing after the commit
	instance, err := s.engine.In(ctx, tx).Start(ctx, "order", order, potok.StartOptions{BusinessKey: order.ID})
	if err == nil {
		_, err = tx.ExecContext(ctx, "INSERT INTO orders VALUES (?, ?, ?)", order.ID, order.Cents, instance)
	}
	if err != nil {
		return err
	}
	return tx.Commit()
}

// paid is the bank's webhook. It may come before the order waits for it, and more than once.
func (s service) paid(r *http.Request) error {
	id := r.PathValue("id")
	_, err := s.engine.Send(r.Context(), potok.Message{Name: "Paid", Key: id, TTL: time.Hour, IdempotencyKey: id})
	return err
}

func (s service) decide(r *http.Request) error {
	tasks, err := s.engine.Tasks(r.Context(), potok.TaskFilter{BusinessKey: r.PathValue("id")})
	if len(tasks) == 0 {
		return cmp.Or(err, errors.New("the order waits for no decision"))
	}
	return s.engine.CompleteTask(r.Context(), tasks[0].Key, potok.Next(r.PathValue("way")))
}
