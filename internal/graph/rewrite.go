package graph

import (
	"github.com/potok/potok/internal/lang/expr"
	"github.com/potok/potok/internal/lang/feel"
	"github.com/potok/potok/internal/lang/juel"
	"github.com/potok/potok/internal/lang/script"
)

// Recompile compiles another source in the language of p.
func Recompile(p expr.Program, source string) (expr.Program, error) {
	switch p.(type) {
	case expr.Constant, variable, broken, foreign, composite:
		return nil, errForeign
	}
	switch {
	case feel.Is(p):
		return feel.Compile(source)
	case juel.Is(p):
		return juel.Compile(source)
	}
	return script.Compile(source)
}

// Members returns a mapping for each entry of m, if it is a Camunda 7 map whose keys are plain text.
func (m Mapping) Members() (members []Mapping, ok bool) {
	c, ok := m.Source.(composite)
	if !ok || !c.isMap {
		return nil, false
	}
	for i := 0; i < len(c.parts); i += 2 {
		key, ok := c.parts[i].(expr.Constant)
		if !ok {
			return nil, false
		}
		path := append(m.Path[:len(m.Path):len(m.Path)], key.Source())
		members = append(members, Mapping{Target: m.Target, Path: path, Source: c.parts[i+1]})
	}
	return members, true
}
