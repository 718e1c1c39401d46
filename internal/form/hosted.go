package form

import (
	"slices"

	"github.com/potok/potok/internal/lang/expr"
	"github.com/potok/potok/internal/value"
)

// WithJava returns the form with defaults that can call the application of its model.
func (f Form) WithJava(java expr.Java, place expr.Context) Form {
	f.Fields = slices.Clone(f.Fields)
	for i := range f.Fields {
		if field := &f.Fields[i]; field.Default != nil {
			field.Default = hostedDefault{field.Default, java, place}
		}
	}
	return f
}

type hostedDefault struct {
	expr.Program
	java  expr.Java
	place expr.Context
}

func (d hostedDefault) Eval(env expr.Env) (value.Value, error) {
	if static, ok := env.(expr.Static); ok {
		env = expr.WithJava{Static: static, Tenant: d.place.Tenant, Java: d.java, Place: d.place}
	}
	return d.Program.Eval(env)
}
