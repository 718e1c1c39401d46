package api

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"github.com/potok/potok/internal/fault"
)

const (
	maxPublicBody = 64 << 10
	bodyTimeout   = time.Minute
	streamTimeout = 10 * time.Minute
	// smallBody is the part of each body that is not charged to the budget, so
	// that large uploads cannot shut out ordinary calls.
	smallBody = 16 << 10
)

// quota is a semaphore that never waits.
type quota struct {
	used  atomic.Int64
	limit int64
}

func (q *quota) take(n int64) bool {
	if q.used.Add(n) > q.limit {
		q.used.Add(-n)
		return false
	}
	return true
}

func (q *quota) give(n int64) { q.used.Add(-n) }

// meteredBody charges bytes to a quota as they arrive, not as they are announced.
type meteredBody struct {
	io.Reader
	quota         *quota
	read, charged int64
}

func (m *meteredBody) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	m.read += int64(n)
	if due := m.read - smallBody - m.charged; due > 0 {
		if !m.quota.take(due) {
			return 0, busy("the server is holding too many large requests")
		}
		m.charged += due
	}
	return n, err
}

// readBody moves the body into memory, and returns the bytes it has charged,
// also with an error.
func (g *Gate) readBody(w http.ResponseWriter, r *http.Request, limit int64) (charged int64, err error) {
	if r.ContentLength == 0 {
		return 0, nil
	}
	if r.ContentLength > limit {
		return 0, tooLarge(limit)
	}
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(bodyTimeout)) // only test recorders lack deadlines
	body := &meteredBody{Reader: http.MaxBytesReader(w, r.Body, limit), quota: &g.bodies}
	data, err := io.ReadAll(body)
	_, over := errors.AsType[*http.MaxBytesError](err)
	switch {
	case err == nil:
		_ = control.SetReadDeadline(time.Time{})
		r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(data)), int64(len(data))
	case over:
		err = tooLarge(limit)
	case errors.Is(err, os.ErrDeadlineExceeded):
		err = fault.New(fault.ErrTimeout, "the request body did not arrive within a minute")
	case fault.KindOf(err) == nil:
		err = fault.New(fault.ErrInvalid, "the request body cannot be read: %v", err)
	}
	return body.charged, err
}

func tooLarge(limit int64) error {
	return fault.New(fault.ErrTooLarge, "the request body is over the limit of %d bytes", limit)
}
