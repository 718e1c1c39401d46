package native

import (
	"github.com/potok/potok/internal/auth"
)

// Services are what the routes call. Routes use them only while they answer a
// request, so the OpenAPI document can be had without them.
type Services struct {
	Auth *auth.Service
}
