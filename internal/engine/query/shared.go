package query

import (
	"context"
	"errors"

	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/engine/store"
)

// maxKeptBytes bounds the values that one sharedReader remembers.
const maxKeptBytes = 16 << 20

// sharedReader reads the large values that history refers to, and keeps the first error.
type sharedReader struct {
	ctx   context.Context
	db    db.Reader
	known map[string][]byte
	size  int
	err   error
}

func (s *Service) sharedReader(ctx context.Context) *sharedReader {
	return &sharedReader{ctx: ctx, db: s.db, known: map[string][]byte{}}
}

// read returns nil for a value whose tree has just been deleted.
func (r *sharedReader) read(root int64, digest string) []byte {
	data, ok := r.known[digest]
	if ok || r.err != nil {
		return data
	}
	data, err := store.ReadShared(r.ctx, r.db, root, digest)
	if !errors.Is(err, db.ErrNoRows) {
		r.err = err
	}
	r.size += len(data)
	if r.size > maxKeptBytes {
		clear(r.known)
		r.size = len(data)
	}
	r.known[digest] = data
	return data
}

// loader is a folded record whose value is read only if it is on the page.
type loader interface {
	// load completes the record, and returns the size of its value.
	load(*sharedReader) int
}

func (e *Event) load(r *sharedReader) int {
	if e.Value == nil {
		return 0
	}
	if e.Digest != "" {
		e.Value.JSON = r.read(e.Root, e.Digest)
	}
	return len(e.Value.JSON)
}

func (v *ScopedVariable) load(r *sharedReader) int {
	v.shared = r
	v.Value, v.digest, v.shared = v.value(), "", nil
	return len(v.Value.JSON)
}

// loadPage completes hits until they are as large as a page may be, and returns those.
func loadPage[T any](r *sharedReader, hits []hit[T]) ([]hit[T], error) {
	size := 0
	for i := range hits {
		if size > maxPageBytes {
			return hits[:i], r.err
		}
		if record, ok := any(&hits[i].record).(loader); ok {
			size += record.load(r)
		}
	}
	return hits, r.err
}
