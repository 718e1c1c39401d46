package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/potok/potok/internal/lang/expr"
	"github.com/potok/potok/internal/lang/feel"
	"github.com/potok/potok/internal/lang/juel"
)

type evalCmd struct {
	inputFlags
	Expression string `arg:"" help:"The expression. Put -- before one that begins with a minus."`
}

// environment returns what an expression outside any instance sees.
func (f inputFlags) environment() (expr.Env, error) {
	vars, err := f.variables()
	return expr.Static{Vars: vars, Time: time.Now(), Rand: rand.Uint64}, err
}

func (c *evalCmd) Run(con *console) error {
	env, err := c.environment()
	if err != nil {
		return err
	}
	program, err := compileExpression(strings.TrimSpace(c.Expression))
	if err != nil {
		return err
	}
	result, warnings, err := feel.Explain(program, env)
	if err != nil {
		return err
	}
	for _, warning := range warnings {
		fmt.Fprintln(con.err, "warning:", warning)
	}
	return printLine(con, result)
}

func compileExpression(source string) (expr.Program, error) {
	if source == "" {
		return nil, errors.New("the expression is empty")
	}
	program, err := feel.Compile(strings.TrimPrefix(source, "="))
	if err != nil && source[0] != '=' && (strings.Contains(source, "${") || strings.Contains(source, "#{")) {
		return juel.Compile(source)
	}
	return program, err
}
