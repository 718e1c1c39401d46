package expr

import "github.com/potok/potok/internal/value"

// Decision is a compiled DMN decision. It is safe for concurrent use.
type Decision interface {
	// Decide evaluates the decision and those it requires. After an error the
	// outcome holds what had been evaluated, the failing decision last.
	Decide(Env) (Outcome, error)
}

// Outcome is the result of a decision, with its grounds.
type Outcome struct {
	// Value is the result as DMN defines it.
	Value value.Value `cbor:"1,keyasint,omitempty"`
	// Rows is the result as Camunda 7 sees it: a row for each matched rule (or
	// one for an aggregate or a literal), by output name, with Java's types.
	Rows []value.Vars `cbor:"2,keyasint,omitempty"`
	// Evaluated lists every decision that ran, required ones first.
	Evaluated []Evaluated `cbor:"3,keyasint,omitempty"`
}

// Evaluated is one decision of an Outcome.
type Evaluated struct {
	ID     string      `cbor:"1,keyasint,omitempty"`
	Name   string      `cbor:"2,keyasint,omitempty"`
	Kind   string      `cbor:"3,keyasint,omitempty"` // the DMN element of its logic, such as "decisionTable"
	Value  value.Value `cbor:"4,keyasint,omitempty"`
	Inputs []Cell      `cbor:"5,keyasint,omitempty"`
	Rules  []Rule      `cbor:"6,keyasint,omitempty"`
	// Aggregated says that Value is a sum, minimum, maximum or count of the rules.
	Aggregated bool `cbor:"7,keyasint,omitempty"`
}

// Rule is a rule that matched.
type Rule struct {
	ID      string `cbor:"1,keyasint,omitempty"`
	Index   int    `cbor:"2,keyasint,omitempty"` // from 1
	Outputs []Cell `cbor:"3,keyasint,omitempty"`
}

// Cell is the value of an input or output column.
type Cell struct {
	ID    string      `cbor:"1,keyasint,omitempty"`
	Label string      `cbor:"2,keyasint,omitempty"`
	Name  string      `cbor:"3,keyasint,omitempty"`
	Value value.Value `cbor:"4,keyasint,omitempty"`
}
