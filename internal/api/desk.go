package api

import (
	"net/http"

	"github.com/potok/potok/internal/desk"
)

// The desk has kinds of refusal of its own, since it does not depend on the core.
func init() {
	statuses = append(statuses, []struct {
		kind   error
		status int
	}{
		{desk.ErrNotFound, http.StatusNotFound},
		{desk.ErrInvalid, http.StatusBadRequest},
		{desk.ErrConflict, http.StatusConflict},
		{desk.ErrEngine, http.StatusBadGateway},
	}...)
}
