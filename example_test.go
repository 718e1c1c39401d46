package potok_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"time"

	"github.com/potok/potok"
	"github.com/potok/potok/sqlite"
)

// The examples check errors with must and check, which panic.

// scratch opens an engine in a temporary folder.
func scratch(ctx context.Context) (engine *potok.Engine, path string, remove func()) {
	dir := must(os.MkdirTemp("", "potok"))
	path = filepath.Join(dir, "app.db")
	engine = must(sqlite.Open(ctx, path))
	return engine, path, func() { check(errors.Join(engine.Close(), os.RemoveAll(dir))) }
}

// A model that was drawn in a modeller runs with a Go function for its service task.
func Example() {
	ctx := context.Background()
	engine, _, remove := scratch(ctx) // sqlite.Open(ctx, "app.db")
	defer remove()
	must(engine.DeployFS(ctx, os.DirFS("testdata"), "refund.bpmn"))
	check(potok.Handle(engine, "pay-refund", payRefund))

	key := must(engine.Start(ctx, "refund", Refund{OrderID: "A-17", Cents: 4200}))
	var receipt Receipt
	check(must(engine.Wait(ctx, key)).Decode(&receipt))
	fmt.Println(receipt.Payout)
	// Output: 4200 cents for A-17
}

type Refund struct {
	OrderID string `json:"orderId"`
	Cents   int64  `json:"cents"`
}

type Receipt struct {
	Payout string `json:"payout"`
}

func payRefund(_ context.Context, job potok.Job[Refund]) (Receipt, error) {
	return Receipt{fmt.Sprintf("%d cents for %s", job.Input.Cents, job.Input.OrderID)}, nil
}

func ExampleThrow() {
	ctx := context.Background()
	engine, _, remove := scratch(ctx)
	defer remove()
	must(engine.DeployFS(ctx, os.DirFS("testdata"), "refund.bpmn"))
	check(potok.Handle(engine, "pay-refund", func(context.Context, potok.Job[Refund]) (Receipt, error) {
		// A boundary event catches this. Any other error would be tried again.
		return Receipt{}, potok.Throw("account-closed", potok.Vars{"payout": "by cheque"})
	}))

	fmt.Println(must(engine.Wait(ctx, must(engine.Start(ctx, "refund", nil))))["payout"])
	// Output: by cheque
}

func ExampleProcess() {
	type Request struct{ Days int }

	p := potok.NewProcess("leave", "Request leave")
	p.UserTask("Ask").To("Triage")
	p.ServiceTask("Triage", func(_ context.Context, job potok.Job[potok.Vars]) (potok.Result, error) {
		request, err := potok.Newest[Request](job.Documents)
		if request.Days > 2 {
			return potok.Next("Approve"), err
		}
		return potok.Result{Next: "Done", Vars: potok.Vars{"approved": true}}, err
	}).To("Approve", "Done")
	p.UserTask("Approve", "manager").Timeout(72*time.Hour, "Done").To("Done")
	p.End("Done")
	p.OnMessage("Withdrawn", "Done")

	ctx := context.Background()
	engine, _, remove := scratch(ctx)
	defer remove()
	fmt.Println(must(engine.DeployProcess(ctx, p)).Soundness)
	key := must(engine.Start(ctx, "leave", nil))
	check(engine.Amend(ctx, key, Request{Days: 1}))
	fmt.Println(must(engine.Wait(ctx, key)))
	// Output:
	// sound
	// map[approved:true]
}

func ExampleEngine_As() {
	ctx := context.Background()
	engine, _, remove := scratch(ctx)
	defer remove()
	p := potok.NewProcess("expense", "Claim an expense")
	p.UserTask("Approve", "manager")
	must(engine.DeployProcess(ctx, p))
	must(engine.Start(ctx, "expense", nil))

	manager, clerk := engine.As("manager-1", "manager"), engine.As("clerk-1", "clerk")
	task := must(manager.Tasks(ctx, potok.TaskFilter{}))[0]
	fmt.Println(task.Name, errors.Is(clerk.Claim(ctx, task.Key), potok.ErrForbidden))
	check(manager.Claim(ctx, task.Key))
	check(manager.CompleteTask(ctx, task.Key, potok.Vars{"approved": true}))
	fmt.Println(must(engine.Instance(ctx, task.Instance)).State)
	// Output:
	// Approve true
	// completed
}

func ExampleEngine_StartTx() {
	ctx := context.Background()
	engine, path, remove := scratch(ctx)
	defer remove()
	must(engine.DeployFS(ctx, os.DirFS("testdata"), "refund.bpmn"))
	db := must(sql.Open("sqlite", path+"?_txlock=immediate&_pragma=busy_timeout(10000)"))
	defer db.Close()
	must(db.ExecContext(ctx, "CREATE TABLE refunds (order_id TEXT, instance BIGINT)"))

	// The row and the instance both exist, or neither does.
	tx := must(db.BeginTx(ctx, nil))
	key := must(engine.StartTx(ctx, tx, "refund", Refund{OrderID: "A-17"}))
	must(tx.ExecContext(ctx, "INSERT INTO refunds VALUES ($1, $2)", "A-17", key))
	check(tx.Commit())

	fmt.Println(must(engine.Instance(ctx, key)).At)
	// Output: [pay]
}

func ExampleEngine_CancelAll() {
	ctx := context.Background()
	engine, _, remove := scratch(ctx)
	defer remove()
	must(engine.DeployFS(ctx, os.DirFS("testdata"), "refund.bpmn"))
	for _, cents := range []int{0, 500, 0} {
		must(engine.Start(ctx, "refund", potok.Vars{"cents": cents}))
	}

	op := must(engine.CancelAll(ctx, potok.Filter{Process: "refund", Vars: potok.Vars{"cents": 0}}, "nothing to pay"))
	op = must(engine.WaitOperation(ctx, op.Key))
	fmt.Println(op.Done, "of", op.Total)
	// Output: 2 of 2
}

func ExampleNewWorker() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	worker := must(potok.NewWorker("http://127.0.0.1:8080", potok.WorkerOptions{APIKey: os.Getenv("POTOK_API_KEY")}))
	check(potok.Handle(worker, "pay-refund", payRefund, potok.HandlerOptions{Concurrency: 8}))
	<-ctx.Done()
	if err := worker.Close(); err != nil {
		log.Print(err)
	}
}
