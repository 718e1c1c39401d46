package potok_test

import (
	"context"
	"errors"
	"log/slog"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/potok/potok"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/db/dbtest"
	"github.com/potok/potok/internal/scenario/sketch"
)

type none = struct{}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// errOf drops the result of a call that should fail.
func errOf[T any](_ T, err error) error { return err }

// refused asserts the kind of an error, and a part of its text.
func refused(t *testing.T, err, kind error, text string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want %q with %q", err, kind, text)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func model(dialect, text string) potok.File {
	return potok.File{Name: strings.Fields(text)[1] + ".bpmn", Data: sketch.XML(text, dialect)}
}

// patient returns a context that ends a test which hangs.
func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until " + what)
		}
	}
}

// eachDatabase runs a test on the wall clock. Every call of open starts another
// engine on the same database.
func eachDatabase(t *testing.T, test func(t *testing.T, open func() *potok.Engine)) {
	dbtest.Each(t, func(t *testing.T, connect func() *db.DB) {
		test(t, func() *potok.Engine {
			options := potok.Options{Logger: slog.New(slog.NewTextHandler(t.Output(), nil))}
			engine := must(potok.Driver{}.Open(t.Context(), connect(), options))
			t.Cleanup(func() { _ = engine.Shutdown(t.Context()) })
			return engine
		})
	})
}
