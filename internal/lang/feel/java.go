package feel

import (
	"math"
	"strconv"
	"strings"
)

// There is no JVM. These are the methods of java.lang.Math on doubles, which
// is how DMN models get at trigonometry.
var (
	javaUnary = map[string]func(float64) float64{
		"sin": math.Sin, "cos": math.Cos, "tan": math.Tan, "asin": math.Asin, "acos": math.Acos, "atan": math.Atan,
		"sinh": math.Sinh, "cosh": math.Cosh, "tanh": math.Tanh, "exp": math.Exp, "expm1": math.Expm1,
		"log": math.Log, "log10": math.Log10, "log1p": math.Log1p, "sqrt": math.Sqrt, "cbrt": math.Cbrt,
		"abs": math.Abs, "floor": math.Floor, "ceil": math.Ceil, "rint": math.RoundToEven,
		"round":     func(x float64) float64 { return math.Floor(x + 0.5) },
		"toRadians": func(x float64) float64 { return x / 180 * math.Pi },
		"toDegrees": func(x float64) float64 { return x * 180 / math.Pi },
	}
	javaBinary = map[string]func(x, y float64) float64{
		"max": math.Max, "min": math.Min, "pow": math.Pow, "atan2": math.Atan2, "hypot": math.Hypot,
	}
	javaIntegerBits = map[string]int{"byte": 8, "short": 16, "int": 32, "long": 64}
	javaBoxes       = map[string]string{
		"Byte": "byte", "Short": "short", "Integer": "int", "Long": "long", "Float": "float", "Double": "double",
	}
)

// Java returns the body of an external function. The definition gives a
// context with the entries "class" and "method signature". Methods of
// java.lang.Math and the conversions between text and numbers are provided;
// any other gives null.
func Java(params []Field, definition Expr) Expr {
	return func(ev *Eval, s *Scope) Value {
		ev.Step(20)
		d := definition(ev, s)
		class, _ := ev.property(d, "class").(string)
		signature, _ := ev.property(d, "method signature").(string)
		ev.scan(len(signature))
		method, list, _ := strings.Cut(strings.ReplaceAll(signature, " ", ""), "(")
		types := strings.Split(strings.TrimSuffix(list, ")"), ",")
		if len(types) != len(params) {
			return ev.Warn("%s does not have %d parameters", signature, len(params))
		}
		args := make([]Value, len(params))
		for i, p := range params {
			if args[i], _ = s.Get(p.Name); !fitsJava(args[i], types[i]) {
				return ev.Warn("argument %d does not fit %s", i+1, signature)
			}
		}
		if name, ok := strings.CutPrefix(class, "java.lang."); ok {
			if result := ev.callJava(name, method, args); result != nil {
				return result
			}
		}
		return ev.Warn("the Java method %s.%s is not provided, or gave no result", class, signature)
	}
}

func fitsJava(v Value, typ string) bool {
	if bits, ok := javaIntegerBits[typ]; ok {
		n, whole := WholeNumber(v)
		return whole && n>>(bits-1) == n>>63
	}
	switch v := v.(type) {
	case Number:
		return typ == "double" || typ == "float"
	case bool:
		return typ == "boolean"
	case string:
		return typ == "java.lang.String" || typ == "char" && len([]rune(v)) == 1
	}
	return false
}

func (ev *Eval) callJava(class, method string, args []Value) Value {
	var x []float64
	for _, arg := range args {
		if n, ok := arg.(Number); ok {
			ev.weigh(n, Int(0))
			f, _ := n.Float64()
			x = append(x, f)
		}
	}
	text := ""
	switch {
	case class == "Math" && len(args) == 1 && len(x) == 1 && javaUnary[method] != nil:
		text = strconv.FormatFloat(javaUnary[method](x[0]), 'g', -1, 64)
	case class == "Math" && len(args) == 2 && len(x) == 2 && javaBinary[method] != nil:
		text = strconv.FormatFloat(javaBinary[method](x[0], x[1]), 'g', -1, 64)
	case len(args) != 1:
	case class == "String" && method == "valueOf":
		return ev.Text(args[0])
	case javaBoxes[class] != "" && (method == "valueOf" || strings.EqualFold(method, "parse"+javaBoxes[class])):
		if n, ok := ParseNumber(ev.Text(args[0])); ok && fitsJava(n, javaBoxes[class]) {
			return n
		}
	}
	if n, ok := ParseNumber(text); ok {
		return n
	}
	return nil
}
