// Package script runs the JavaScript of Camunda 7 models. A script sees its
// variables, execution and task, and nothing of the host.
package script

import (
	"errors"
	"fmt"
	"runtime/metrics"
	"time"

	"github.com/dop251/goja"

	"github.com/potok/potok/internal/expr"
	"github.com/potok/potok/internal/juel/java"
	"github.com/potok/potok/internal/value"
)

// Limits on one run, beside those of packages expr and java.
const (
	maxTime       = 2 * time.Second
	maxHeapGrowth = 512 << 20
	maxCalls      = 1000 // nested function calls

	watchEvery = 5 * time.Millisecond
)

type program struct {
	source  string
	code    *goja.Program
	outline *outline
	maxTime time.Duration
}

// Compile compiles a script. Its result is the value of its last expression.
func Compile(source string) (expr.Program, error) {
	tree, outline, err := parse(source)
	if err != nil {
		return nil, err
	}
	code, err := goja.CompileAST(tree, false)
	if err != nil {
		return nil, err
	}
	return &program{source, code, outline, maxTime}, nil
}

// NeedsJava reports whether a script uses Java classes or engine services that
// only a JVM has, so that it must become a job.
func NeedsJava(source string) bool {
	_, outline, err := parse(source)
	if err != nil {
		return nashornSyntax.MatchString(source)
	}
	return outline.needsJava
}

func (p *program) Source() string          { return p.source }
func (p *program) Reads() ([]string, bool) { return nil, false }

func (p *program) Eval(env expr.Env) (value.Value, error) {
	return java.Run(env, func(s *java.Session) any {
		r := newRun(s, p.outline)
		type ending struct{ result, panicked any }
		done := make(chan ending, 1)
		// The script has a goroutine of its own because goja cannot interrupt a
		// built-in function, such as a regular expression that backtracks.
		go func() {
			var end ending
			defer func() {
				end.panicked = recover()
				done <- end
			}()
			end.result = r.execute(p.code)
		}()
		ticker := time.NewTicker(watchEvery)
		defer ticker.Stop()
		for w := (watch{deadline: time.Now().Add(p.maxTime)}); ; {
			select {
			case end := <-done:
				if end.panicked != nil {
					panic(end.panicked)
				}
				return end.result
			case <-ticker.C:
				if err := w.check(); err != nil {
					r.abandon(err)
					panic(java.Failure{Err: err})
				}
			}
		}
	})
}

// watch notices a script that runs too long or takes too much memory.
type watch struct {
	deadline  time.Time
	leastHeap uint64
}

func (w *watch) check() error {
	if time.Now().After(w.deadline) {
		return fmt.Errorf("the script runs longer than the limit of %v; move long work to a job", maxTime)
	}
	// Go does not account for memory by goroutine, so this is the whole heap.
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	heap := sample[0].Value.Uint64()
	if w.leastHeap == 0 || heap < w.leastHeap {
		w.leastHeap = heap
	}
	if heap-w.leastHeap > maxHeapGrowth {
		return fmt.Errorf("memory grew by more than the limit of %d MiB while the script ran", maxHeapGrowth>>20)
	}
	return nil
}

// execute runs the script and returns its result as a Java object.
func (r *run) execute(code *goja.Program) (result any) {
	// Inside a function, so that goja turns a panic from a getter into an error.
	whole, _ := goja.AssertFunction(r.vm.ToValue(func(goja.FunctionCall) goja.Value {
		r.guard()
		r.defineGlobals()
		last, err := r.vm.RunProgram(code)
		if err != nil {
			panic(err)
		}
		r.host(func() { result = r.toJava(last, 0) })
		return nil
	}))
	if _, err := whole(nil); err != nil {
		panic(java.Failure{Err: r.explain(err)})
	}
	return result
}

// explain turns what ended a script into an error that names the line.
func (r *run) explain(err error) error {
	if errors.As(err, new(*goja.StackOverflowError)) {
		return fmt.Errorf("the script nests calls deeper than the limit of %d", maxCalls)
	}
	var exception *goja.Exception
	if !errors.As(err, &exception) {
		return err
	}
	object, _ := exception.Value().(*goja.Object)
	cause := r.causes[object]
	if thrown := new(*expr.Thrown); errors.As(cause, thrown) {
		return *thrown
	}
	if cause == nil {
		cause = errors.New("it threw a value that has no text")
		describe, _ := goja.AssertFunction(r.vm.ToValue(func(goja.FunctionCall) goja.Value {
			cause = fmt.Errorf("%.1000s", exception.Value().String())
			return nil
		}))
		_, _ = describe(nil) // its toString may throw too
	}
	for _, frame := range exception.Stack() {
		if line := frame.Position().Line; line > 0 {
			return fmt.Errorf("script line %d: %w", line, cause)
		}
	}
	return fmt.Errorf("script: %w", cause)
}
