// Hello runs a process of one step, and keeps its history in hello.db.
package main

import (
	"context"
	"fmt"

	"github.com/potok/potok"
	"github.com/potok/potok/sqlite"
)

func main() {
	ctx := context.Background()
	engine := must(sqlite.Open(ctx, "hello.db"))
	defer engine.Close()

	hello := potok.NewProcess("hello", "Say hello")
	hello.ServiceTask("Greet", func(_ context.Context, job potok.Job[potok.Vars]) (potok.Result, error) {
		return potok.Result{Vars: potok.Vars{"greeting": fmt.Sprint("Hello, ", job.Input["name"])}}, nil
	})
	must(engine.DeployProcess(ctx, hello))

	key := must(engine.Start(ctx, "hello", potok.Vars{"name": "world"}))
	fmt.Println(must(engine.Wait(ctx, key))["greeting"])
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
