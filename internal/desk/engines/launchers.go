package engines

import (
	"context"
	_ "embed"
	"errors"
	"strings"
	"sync"

	"golang.org/x/sync/singleflight"

	"github.com/potok/potok/internal/desk"
	"github.com/potok/potok/internal/fault"
)

// LauncherPrefix and a process's key make the key of its launcher.
const LauncherPrefix = "potok-launcher-"

// Gate is the element at which a launcher waits, and Launch the message that moves it on.
const (
	Gate   = "potokGate"
	Launch = "potok-launch"
)

//go:embed launcher.bpmn
var launcherModel string

// Launcher is the XML in which the engines' launchers differ.
type Launcher struct{ Namespace, Attributes, Message, CallAttributes, Call string }

// File returns the model that waits at [Gate], and then calls a process. The
// desk has checked that its key needs no escaping.
func (l Launcher) File(process string) desk.File {
	text := strings.NewReplacer("{namespace}", l.Namespace, "{attributes}", l.Attributes, "{message}", l.Message,
		"{callAttributes}", l.CallAttributes, "{call}", l.Call, "{launcher}", LauncherPrefix+process, "{process}",
		process).Replace(launcherModel)
	return desk.File{Name: "potok-launcher.bpmn", Data: []byte(text)}
}

// Once remembers what has been done, such as deploying a launcher.
type Once struct {
	done   sync.Map
	flight singleflight.Group
}

// Do calls fn unless it has succeeded for this name before. Concurrent callers share one call.
func (o *Once) Do(ctx context.Context, name string, fn func() error) error {
	if _, done := o.done.Load(name); done {
		return nil
	}
	result := o.flight.DoChan(name, func() (any, error) {
		err := fn()
		if err == nil {
			o.done.Store(name, true)
		}
		return nil, err
	})
	select {
	case <-ctx.Done():
		return ctx.Err()
	case r := <-result:
		return r.Err
	}
}

// Forget has the next Do call its function again.
func (o *Once) Forget(name string) { o.done.Delete(name) }

// IgnoreMissing is for a request about an instance that may have ended.
func IgnoreMissing(err error) error {
	if errors.Is(err, fault.ErrNotFound) {
		return nil
	}
	return err
}

// MaxCalled bounds the instances that are read for one ticket.
const MaxCalled = 200
