package tracing

import (
	"net/http"
	"testing"
)

func TestWithoutATraceNothingIsAllocated(t *testing.T) {
	ctx, header := t.Context(), http.Header{}
	allocations := testing.AllocsPerRun(100, func() { Inject(Resume(ctx, Parent(ctx)), header) })
	if allocations > 0 || len(header) > 0 {
		t.Errorf("%v allocations, and the headers %v", allocations, header)
	}
}
