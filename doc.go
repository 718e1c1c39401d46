// Package potok is a durable BPMN 2.0 process engine to embed in a Go program.
//
// Open an [Engine] with one call of package sqlite or postgres. Deploy models
// drawn for plain BPMN, Camunda 7 or Camunda 8, or build a [Process] in Go.
// Serve their service tasks with plain functions through [Handle], and start
// instances:
//
//	engine, err := sqlite.Open(ctx, "app.db")
//	_, err = engine.DeployFS(ctx, models)
//	err = potok.Handle(engine, "charge", charge)
//	key, err := engine.Start(ctx, "order", potok.Vars{"cents": 4200})
//
// What a call changes is committed before it returns, and instances go on after
// a restart from where they were. A handler runs at least once for each job.
//
// Instances, tasks, jobs and incidents are named by keys: int64 numbers that are
// unique in a database. Where a call takes variables, they are nil, a [Vars], or
// any struct or map that encodes as a JSON object. Where it ends with a list of
// options, give one or none.
//
// Package potoktest has an engine with a settable clock, and assertions.
package potok
