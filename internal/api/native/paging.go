package native

import (
	"encoding/base64"
	"encoding/json"

	"github.com/potok/potok/internal/auth"
)

// Paging is the query parameters of every list.
type Paging struct {
	Cursor string `query:"cursor" maxLength:"8192" doc:"The next of the page before."`
	Limit  int    `query:"limit" minimum:"1" maximum:"1000" default:"50"`
}

// Page is a part of a list.
type Page[T any] struct {
	Items []T    `json:"items"`
	Next  string `json:"next,omitempty" doc:"The cursor of the next page. The last page has none."`
	Total *int64 `json:"total,omitempty" doc:"The length of the whole list, if count was asked for."`
}

// paged serves a list that is ordered by a position K. Fetch gets the position
// after which to begin, and is asked for one item more than the page holds.
func paged[T, K any](p Paging, position func(T) K, fetch func(auth.Page[K]) ([]T, error)) (Page[T], error) {
	want := auth.Page[K]{Limit: p.Limit + 1}
	if p.Cursor != "" {
		data, err := base64.RawURLEncoding.DecodeString(p.Cursor)
		if err != nil || json.Unmarshal(data, &want.After) != nil {
			return Page[T]{}, invalid("the cursor is not one that this list gave")
		}
	}
	items, err := fetch(want)
	if err != nil || len(items) <= p.Limit {
		return Page[T]{Items: list(items)}, err
	}
	next, err := json.Marshal(position(items[p.Limit-1]))
	return Page[T]{Items: items[:p.Limit], Next: base64.RawURLEncoding.EncodeToString(next)}, err
}
