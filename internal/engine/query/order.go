package query

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"
)

// Sort is one key of an order. Text is ordered by its bytes. Fields with no
// value come first when ascending.
type Sort struct {
	Field string `json:"field"`
	Desc  bool   `json:"desc,omitempty"`
	// NoneLast puts a time that is not set after all others when ascending.
	NoneLast bool `json:"noneLast,omitempty"`
}

// Asc sorts by a field, smallest first.
func Asc(field string) Sort { return Sort{Field: field} }

// Desc sorts by a field, largest first.
func Desc(field string) Sort { return Sort{Field: field, Desc: true} }

type ordering struct {
	field          *field
	desc, noneLast bool
}

// orderBy checks sorts, and completes them to an order without ties.
func (k *kind) orderBy(sorts []Sort) ([]ordering, error) {
	if len(sorts) > maxSorts {
		return nil, invalid("a search may be sorted by at most %d fields", maxSorts)
	}
	all := slices.Clone(sorts)
	for _, name := range k.order {
		all = append(all, Sort{Field: name, Desc: len(sorts) > 0 && sorts[len(sorts)-1].Desc})
	}
	var order []ordering
	for _, s := range all {
		f, err := k.scalarField(s.Field)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(order, func(o ordering) bool { return o.field == f }) {
			order = append(order, ordering{f, s.Desc, s.NoneLast && f.typ == Time})
		}
	}
	return order, nil
}

func (k *kind) scalarField(name string) (*field, error) {
	f, err := k.field(name)
	if err == nil && !f.scalar() {
		return nil, invalid("%ss cannot be sorted or grouped by %s", k.name, name)
	}
	return f, err
}

func reversed(order []ordering) []ordering {
	order = slices.Clone(order)
	for i := range order {
		order[i].desc = !order[i].desc
	}
	return order
}

// signature lets a cursor be recognised as one of this kind and order.
func (k *kind) signature(order []ordering) string {
	h := crc32.NewIEEE()
	fmt.Fprint(h, k.name)
	for _, o := range order {
		fmt.Fprint(h, o.field.name, o.desc, o.noneLast)
	}
	return strconv.FormatUint(uint64(h.Sum32()), 36)
}

// cursor encodes a record's place in an order. Its length is a multiple of
// four, so that it passes for base64, which Camunda 8's clients check.
func (k *kind) cursor(order []ordering, mark []any) string {
	data, _ := json.Marshal(append([]any{k.signature(order)}, mark...)) // text, numbers and flags always encode
	if len(data)%2 == 1 {
		data = append(data, ' ')
	}
	return hex.EncodeToString(data)
}

func (k *kind) mark(order []ordering, cursor string) ([]any, error) {
	bad := invalid("the cursor is not from a search of %ss in this order", k.name)
	data, err := hex.DecodeString(cursor)
	if err != nil {
		return nil, bad
	}
	var parts []any
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	if dec.Decode(&parts) != nil || len(parts) != len(order)+1 || parts[0] != k.signature(order) {
		return nil, bad
	}
	mark := parts[1:]
	for i, o := range order {
		if n, ok := mark[i].(json.Number); ok {
			if mark[i], err = n.Int64(); err != nil {
				return nil, bad
			}
		}
		var ok bool
		mark[i], ok = o.field.convert(mark[i])
		if !ok {
			return nil, bad
		}
	}
	return mark, nil
}
