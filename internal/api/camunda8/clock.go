package camunda8

import (
	"net/http"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/potok/potok/internal/api"
)

// Clock is the engine's, on a server that was started for tests.
type Clock interface {
	// Pin stops it at a time.
	Pin(time.Time)
	// Add moves it, whether it stands or runs.
	Add(time.Duration)
	Reset()
}

// ActuatorPrefix is where Camunda Process Test looks for the clock.
const ActuatorPrefix = "/actuator/clock"

// lastMilli is the end of the year 9999, beyond which dates cannot be written.
const lastMilli = 253402300799999

func (g *Gateway) clockRoutes() map[string]route {
	return map[string]route{
		"PUT /clock": with(func(c *call, body struct{ Timestamp *int64 }) (any, error) {
			return nil, c.pinClock("timestamp", body.Timestamp)
		}),
		"POST /clock/reset": func(c *call) (any, error) { return nil, c.moveClock(Clock.Reset) },
	}
}

// ActuatorDoor returns the clock of Zeebe's management API.
func (g *Gateway) ActuatorDoor() api.Door {
	mux := http.NewServeMux()
	for pattern, change := range map[string]route{
		"GET " + ActuatorPrefix:    func(*call) (any, error) { return nil, nil },
		"DELETE " + ActuatorPrefix: func(c *call) (any, error) { return nil, c.moveClock(Clock.Reset) },
		"POST " + ActuatorPrefix + "/pin": with(func(c *call, body struct{ EpochMilli *int64 }) (any, error) {
			return nil, c.pinClock("epochMilli", body.EpochMilli)
		}),
		"POST " + ActuatorPrefix + "/add": with(func(c *call, body struct{ OffsetMilli *int64 }) (any, error) {
			if n := body.OffsetMilli; n == nil || *n > maxMillis || *n < -maxMillis {
				return nil, invalid("offsetMilli must be a number of milliseconds, within a century")
			}
			return nil, c.moveClock(func(clock Clock) { clock.Add(millis(*body.OffsetMilli)) })
		}),
	} {
		mux.Handle(pattern, g.serve(func(c *call) (any, error) {
			_, err := change(c)
			now := g.engine.Now()
			return object{"epochMilli": now.UnixMilli(), "instant": now.UTC().Format(time.RFC3339Nano)}, err
		}))
	}
	return api.Door{Name: "camunda8", Handler: mux, Refuse: writeRefusal}
}

func (c *call) pinClock(name string, at *int64) error {
	if at == nil || *at < 1 || *at > lastMilli {
		return invalid("%s must be a time after 1970 began and before the year 10000, in milliseconds", name)
	}
	return c.moveClock(func(clock Clock) { clock.Pin(time.UnixMilli(*at)) })
}

// moveClock returns once the timers that have become due have fired.
func (c *call) moveClock(move func(Clock)) error {
	switch {
	case c.clock == nil:
		return refuse(codes.PermissionDenied,
			"the clock can be set only on a server that was started with --test-clock")
	case !c.actor.Admin:
		return refuse(codes.PermissionDenied, "only an administrator of the server may set the clock of all tenants")
	}
	move(c.clock)
	return c.engine.Settle(c.ctx)
}
