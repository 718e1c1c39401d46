package query

// Op is what a [Filter] does.
type Op string

// The operators. Those from OpEq to OpLike take one value, and OpIn any number.
const (
	OpEq     Op = "eq"
	OpNe     Op = "ne"
	OpLt     Op = "lt"
	OpLe     Op = "le"
	OpGt     Op = "gt"
	OpGe     Op = "ge"
	OpLike   Op = "like"
	OpIn     Op = "in"
	OpExists Op = "exists"
	OpAnd    Op = "and"
	OpOr     Op = "or"
	OpNot    Op = "not" // of all its parts together
	OpHas    Op = "has" // Field is a relation
)

// Filter is a condition on records. The zero Filter matches all. One that names
// an unknown field, or gives it the wrong kind of value, is refused with
// fault.ErrInvalid.
//
// A value may be of any Go type that fits the field, or its text: a decimal
// number, "true", or a time in RFC 3339. A field with no value holds "" or 0,
// and [Eq] finds it so. The default tenant is "". A time that is not set is
// neither before nor after any other. A condition on a list holds if it holds
// for an item.
type Filter struct {
	Op         Op       `json:"op,omitempty"`
	Field      string   `json:"field,omitempty"`
	Values     []any    `json:"values,omitempty"`
	IgnoreCase bool     `json:"ignoreCase,omitempty"`
	Parts      []Filter `json:"parts,omitempty"`
}

// Compare applies an operator that takes one value.
func Compare(field string, op Op, v any) Filter {
	return Filter{Op: op, Field: field, Values: []any{v}}
}

// Eq is field = v.
func Eq(field string, v any) Filter { return Compare(field, OpEq, v) }

// Ne is the opposite of [Eq], so it matches a field with no value too.
func Ne(field string, v any) Filter { return Compare(field, OpNe, v) }

// Lt is field < v. Text is ordered by its bytes.
func Lt(field string, v any) Filter { return Compare(field, OpLt, v) }

// Le is field <= v.
func Le(field string, v any) Filter { return Compare(field, OpLe, v) }

// Gt is field > v.
func Gt(field string, v any) Filter { return Compare(field, OpGt, v) }

// Ge is field >= v.
func Ge(field string, v any) Filter { return Compare(field, OpGe, v) }

// In matches any of the values, and so nothing if there are none.
func In[T any](field string, values ...T) Filter {
	f := Filter{Op: OpIn, Field: field, Values: make([]any, len(values))}
	for i, v := range values {
		f.Values[i] = v
	}
	return f
}

// Like matches a pattern in which % is any text, _ is any one character, and a
// backslash makes the next character plain. See [Escape].
func Like(field, pattern string) Filter { return Compare(field, OpLike, pattern) }

// Contains matches a field that has text in it, in any case.
func Contains(field, text string) Filter { return Like(field, "%"+Escape(text)+"%").AnyCase() }

// Exists matches a field that has a value: not "", 0, an empty list or null.
func Exists(field string) Filter { return Filter{Op: OpExists, Field: field} }

// Missing is the opposite of [Exists].
func Missing(field string) Filter { return Not(Exists(field)) }

// Open matches instances, tasks, incidents and elements that have not ended.
func Open() Filter { return Missing("ended") }

// Ended is the opposite of [Open].
func Ended() Filter { return Exists("ended") }

// And matches what all parts match, and so everything if there are none.
func And(parts ...Filter) Filter { return Filter{Op: OpAnd, Parts: parts} }

// Or matches what any part matches, and so nothing if there are none.
func Or(parts ...Filter) Filter { return Filter{Op: OpOr, Parts: parts} }

// Not matches exactly what f does not.
func Not(f Filter) Filter { return Filter{Op: OpNot, Parts: []Filter{f}} }

// Has matches a record with a related record that all parts match.
func Has(relation string, parts ...Filter) Filter {
	return Filter{Op: OpHas, Field: relation, Parts: parts}
}

// Var matches a record whose instance has the variable, with a value that
// compares so. Text is compared with text and numbers with numbers. v is a
// value.Value, a time.Time, or anything that encodes as JSON.
func Var(name string, op Op, v any) Filter {
	return Has("variables", Eq("name", name), Compare("value", op, v))
}

// Candidate matches tasks that name the user, or one of the groups, as a candidate.
func Candidate(user string, groups ...string) Filter {
	if user == "" {
		return In("candidateGroups", groups...)
	}
	return Or(Eq("candidateUsers", user), In("candidateGroups", groups...))
}

// AnyCase makes a comparison of text ignore case. It does not reach into parts.
func (f Filter) AnyCase() Filter {
	f.IgnoreCase = true
	return f
}
