package api

import (
	"cmp"
	"context"
	"net/http"
	"sync"
	"time"
)

const (
	// writeTimeout is how long a client may leave one write of a reply unread.
	writeTimeout = time.Minute
	// smallReply is the size of a write that is not charged to the budget.
	smallReply = 64 << 10
	// maxPreparing is the number of reads that may build their replies at once.
	// The others wait for a turn, and hold nothing meanwhile.
	maxPreparing = 32
	// refusalDelay is how long a refusal waits for a body that will not be read.
	refusalDelay = 2 * time.Second
)

// recorder notes the status of a reply, and bounds the memory that slow readers
// hold. It keeps the status back until the first write, which it may refuse.
type recorder struct {
	http.ResponseWriter
	replies *quota
	// repeatable says that the request has changed nothing.
	repeatable bool
	// prepared ends the request's turn, if it has one.
	prepared func()

	status      int
	begun, shed bool
}

// takeTurn waits until a read may build its reply. The turn ends when it sends that, or waits.
func (g *Gate) takeTurn(ctx context.Context, c *call, w *recorder) error {
	select {
	case g.preparing <- struct{}{}:
		w.prepared = sync.OnceFunc(func() { <-g.preparing })
		c.prepared = w.prepared
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (w *recorder) WriteHeader(status int) {
	if !w.begun {
		w.status = status
	}
}

func (w *recorder) begin() {
	if w.prepared(); !w.begun {
		w.begun, w.status = true, cmp.Or(w.status, http.StatusOK)
		w.ResponseWriter.WriteHeader(w.status)
	}
}

// reset reports whether another reply can still take this one's place, and prepares for that.
func (w *recorder) reset() bool {
	w.shed = false
	w.Header().Del("Content-Length")
	w.Header().Del("Content-Disposition")
	return !w.begun
}

func (w *recorder) Write(p []byte) (int, error) {
	if size := int64(len(p)); size > smallReply {
		defer w.replies.give(size)
		// One reply alone is always sent, whatever its size.
		if others := w.replies.used.Add(size) - size; others > 0 && others+size > w.replies.limit && w.repeatable &&
			!w.begun {
			w.shed = true
		}
	}
	if w.shed {
		return len(p), nil
	}
	w.begin()
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(writeTimeout))
	return w.ResponseWriter.Write(p)
}

func (w *recorder) FlushError() error {
	if w.shed {
		return nil
	}
	w.begin()
	return http.NewResponseController(w.ResponseWriter).Flush()
}

func (w *recorder) Flush()                      { _ = w.FlushError() }
func (w *recorder) Unwrap() http.ResponseWriter { return w.ResponseWriter }
