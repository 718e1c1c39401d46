package potok

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/potok/potok/internal/lang/expr"
	"github.com/potok/potok/internal/value"
)

func adaptFunctions(functions map[string]any) (map[string]expr.Function, error) {
	adapted := map[string]expr.Function{}
	for name, fn := range functions {
		f := reflect.ValueOf(fn)
		if f.Kind() != reflect.Func || f.IsNil() || !givesValue(f.Type()) {
			return nil, invalid("function %q is a %T; give a func that returns a value, or a value and an error", name,
				fn)
		}
		adapted[name] = func(args []value.Value) (value.Value, error) { return call(name, f, args) }
	}
	return adapted, nil
}

func givesValue(t reflect.Type) bool {
	failure := reflect.TypeFor[error]()
	return (t.NumOut() == 1 || t.NumOut() == 2 && t.Out(1) == failure) && t.Out(0) != failure
}

func call(name string, f reflect.Value, args []value.Value) (_ value.Value, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("function %s panicked: %v", name, cause)
		}
	}()
	t := f.Type()
	fixed := t.NumIn()
	if t.IsVariadic() {
		fixed--
	}
	if len(args) < fixed || len(args) > fixed && !t.IsVariadic() {
		return value.Value{}, fmt.Errorf("function %s takes %d arguments, not %d", name, fixed, len(args))
	}
	in := make([]reflect.Value, len(args))
	for i, arg := range args {
		param := t.In(min(i, t.NumIn()-1))
		if i >= fixed {
			param = param.Elem()
		}
		target := reflect.New(param)
		if err := decode(arg.Bytes(), target.Interface()); err != nil {
			return value.Value{}, fmt.Errorf("argument %d of function %s: %w", i+1, name, err)
		}
		in[i] = target.Elem()
	}
	out := f.Call(in)
	if len(out) == 2 && !out[1].IsNil() {
		err = out[1].Interface().(error)
		if t, ok := errors.AsType[*thrown](err); ok {
			err = &expr.Thrown{Code: t.code, Message: t.message(err)}
		}
		return value.Value{}, err
	}
	return encodeValue(out[0].Interface())
}
