// Deposit opens a deposit account with a process written in Go. Type the part of
// the clerk, the signatory or the payer. Kill it at any point and run it again: it
// goes on from there. Remove deposit.db* to begin anew.
package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	"github.com/potok/potok"
	"github.com/potok/potok/sqlite"
)

func main() {
	if err := run(context.Background(), demoBank); err != nil {
		log.Fatal(err)
	}
}

func demoBank(_ context.Context, request int64, _ string) (Account, error) {
	return Account{fmt.Sprintf("D-%06d", request)}, nil
}

var prompts = map[string]string{"Init": "apply NAME", "Signatory": "approve, reject or pay"}

func run(ctx context.Context, bank Bank) error {
	engine, err := sqlite.Open(ctx, "deposit.db")
	if err != nil {
		return err
	}
	defer engine.Close()
	if _, err := engine.DeployProcess(ctx, deposit(bank)); err != nil {
		return err
	}
	key, err := engine.Start(ctx, "deposit", nil, potok.StartOptions{IdempotencyKey: "demo"})
	if err != nil {
		return err
	}
	for input := bufio.NewScanner(os.Stdin); ; {
		in, err := engine.Instance(ctx, key)
		switch {
		case err != nil:
			return err
		case in.State != potok.Active:
			return report(ctx, engine, key)
		case in.Incidents > 0:
			return fmt.Errorf("stopped by an incident at %s", in.At[0])
		case prompts[in.At[0]] == "": // a handler is at work
			time.Sleep(10 * time.Millisecond)
			continue
		}
		fmt.Printf("waiting at %s; type %s\n", in.At[0], prompts[in.At[0]])
		if !input.Scan() {
			return input.Err()
		}
		if err := act(ctx, engine, key, input.Text()); err != nil {
			fmt.Println("refused:", err)
		}
	}
}

func act(ctx context.Context, engine *potok.Engine, key int64, line string) error {
	clerk, signatory := engine.As("clerk-1", "clerk"), engine.As("signatory-1", "signatory")
	switch verb, name, _ := strings.Cut(strings.TrimSpace(line), " "); verb {
	case "apply":
		return clerk.Amend(ctx, key, Application{Customer: name})
	case "approve":
		return signatory.Amend(ctx, key, potok.Next("Process", Signature{Approved: true}))
	case "reject":
		return signatory.Amend(ctx, key, potok.Next("Final", Signature{Approved: false}))
	case "pay":
		_, err := engine.Send(ctx,
			potok.Message{Name: "PaymentReceived", Instance: key, Documents: []any{Payment{Cents: 10_000}}})
		return err
	}
	return errors.New("unknown command")
}

func report(ctx context.Context, engine *potok.Engine, key int64) error {
	documents, err := engine.Documents(ctx, key)
	for _, doc := range documents {
		fmt.Printf("%s %s\n", doc.Type, doc.Value)
	}
	fmt.Println("finished")
	return err
}
