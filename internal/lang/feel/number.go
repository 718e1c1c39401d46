package feel

import (
	"math"
	"strconv"

	"github.com/cockroachdb/apd/v3"
)

// The bounds of IEEE 754 decimal128, and of a number as it is written.
const (
	precision     = 34
	maxExponent   = 6144
	minExponent   = -6176
	maxNumberText = 10_000
	maxPower      = 999_999_999
)

var (
	decimal128 = apd.Context{
		Precision: precision, MaxExponent: maxExponent, MinExponent: minExponent, Rounding: apd.RoundHalfEven,
	}
	// exact has room for the sum or the whole quotient of any two numbers.
	exact = apd.BaseContext.WithPrecision(4 * maxNumberText)
)

// Int returns n as a Number.
func Int[T ~int | ~int64](n T) Number { return apd.New(int64(n), 0) }

// ParseNumber reads a decimal, keeping every digit. It refuses one that is
// malformed or beyond the range of decimal128.
func ParseNumber(s string) (Number, bool) {
	if len(s) > maxNumberText {
		return nil, false
	}
	if n, err := strconv.ParseInt(s, 10, 64); err == nil {
		return Int(n), true
	}
	d, _, err := apd.NewFromString(s)
	if err != nil || d.Form != apd.Finite || magnitude(d) > maxExponent || magnitude(d) < minExponent {
		return nil, false
	}
	return d, true
}

// magnitude returns the power of ten of the first digit.
func magnitude(d Number) int { return int(d.Exponent) + int(d.NumDigits()) - 1 }

// formatNumber writes d without an exponent or trailing zeros.
func formatNumber(d Number) string {
	if d.IsZero() {
		return "0"
	}
	if d.Exponent >= 0 {
		return d.Text('f')
	}
	text := d.Text('f')
	end := len(text)
	for text[end-1] == '0' {
		end--
	}
	if text[end-1] == '.' {
		end--
	}
	return text[:end]
}

// WholeNumber returns v if it is a number without a fraction that fits.
func WholeNumber(v Value) (int64, bool) {
	d, ok := v.(Number)
	if !ok {
		return 0, false
	}
	if d.Exponent == 0 && d.Coeff.IsInt64() {
		return int64(d.Sign()) * d.Coeff.Int64(), true
	}
	if m := magnitude(d); m > 18 || m < 0 {
		return 0, d.IsZero()
	}
	n, err := d.Int64()
	return n, err == nil
}

// truncate drops the fraction, and clamps to what any position can be.
func truncate(v Value) int {
	d := v.(Number)
	if magnitude(d) >= 9 {
		return d.Sign() * 1e9
	}
	n, _ := WholeNumber(roundTo(d, 0, apd.RoundDown))
	return int(n)
}

// roundTo keeps scale digits after the point. apd's Quantize gives zero when
// every digit is dropped, whatever the direction of rounding.
func roundTo(d Number, scale int, mode apd.Rounder) Number {
	drop := min(-scale-int(d.Exponent), int(d.NumDigits())+1)
	if drop <= 0 {
		return d
	}
	var unit, rest apd.BigInt
	unit.Exp(apd.NewBigInt(10), apd.NewBigInt(int64(drop)), nil)
	out := &apd.Decimal{Negative: d.Negative, Exponent: int32(-scale)}
	out.Coeff.QuoRem(&d.Coeff, &unit, &rest)
	if rest.Sign() != 0 && mode.ShouldAddOne(&out.Coeff, d.Negative, rest.Lsh(&rest, 1).Cmp(&unit)) {
		out.Coeff.Add(&out.Coeff, apd.NewBigInt(1))
	}
	return out
}

// padTo appends zeros up to scale digits after the point, where the precision
// has room. They show only in the function string.
func padTo(d Number, scale int) Number {
	zeros := int(d.Exponent) + scale
	if zeros <= 0 || int(d.NumDigits())+zeros > precision {
		return d
	}
	out := new(apd.Decimal)
	_, _ = decimal128.Quantize(out, d, int32(-scale)) // it fits
	return out
}

// weigh pays for numbers that are long, or far apart in size.
func (ev *Eval) weigh(x, y Number) {
	gap := int(x.Exponent - y.Exponent)
	ev.Step((max(gap, -gap) + (x.Coeff.BitLen()+y.Coeff.BitLen())/4) / 16)
}

func (ev *Eval) numberTooLarge() { ev.overLimit("a number is beyond 10**%d", maxExponent+1) }

// checked turns the outcome of an apd operation into a value.
func (ev *Eval) checked(d Number, cond apd.Condition, err error) Value {
	switch {
	case cond.Overflow() || cond.SystemOverflow():
		ev.numberTooLarge()
	case cond.SystemUnderflow():
		return Int(0)
	case err != nil || d.Form != apd.Finite:
		return ev.Warn("the result is not a number")
	}
	return d
}

func (ev *Eval) calculate(op byte, x, y Number) Value {
	ev.weigh(x, y)
	d := new(apd.Decimal)
	var cond apd.Condition
	var err error
	switch op {
	case '+':
		cond, err = decimal128.Add(d, x, y)
	case '-':
		cond, err = decimal128.Sub(d, x, y)
	case '*':
		cond, err = decimal128.Mul(d, x, y)
	case '/':
		if y.IsZero() {
			return ev.Warn("division by zero")
		}
		ev.Step(4)
		if cond, err = decimal128.Quo(d, x, y); !cond.Inexact() {
			d.Reduce(d)
			d = padTo(d, int(y.Exponent-x.Exponent))
		}
	default:
		return ev.power(x, y)
	}
	return ev.checked(d, cond, err)
}

func (ev *Eval) power(x, y Number) Value {
	switch {
	case y.IsZero():
		return Int(1)
	case x.IsZero() && y.Negative:
		return ev.Warn("division by zero")
	case x.IsZero():
		return x
	case new(apd.Decimal).Abs(y).Cmp(Int(maxPower)) > 0:
		ev.overLimit("an exponent is beyond %d", maxPower)
	}
	// Estimating the size first spares the work on a result that cannot be held.
	x, y = significant(x), significant(y)
	digits, _ := strconv.ParseFloat(x.Coeff.String(), 64)
	times, _ := y.Float64()
	size := (math.Log10(digits) + float64(x.Exponent)) * times
	if size > maxExponent+1 {
		ev.numberTooLarge()
	} else if size < minExponent {
		return Int(0)
	}
	if _, whole := WholeNumber(y); whole {
		ev.Step(4 * y.Coeff.BitLen())
	} else {
		ev.Step(transcendentalSteps + 20*int(math.Abs(size)))
	}
	return ev.approximate(func(c *apd.Context, d Number) (apd.Condition, error) { return c.Pow(d, x, y) })
}

// transcendentalSteps is the price of a logarithm or an exponential.
const transcendentalSteps = 200

// significant rounds d to the precision of arithmetic.
func significant(d Number) Number { return roundTo(d, precision-1-magnitude(d), apd.RoundHalfEven) }

// approximate runs an iterative operation with guard digits.
func (ev *Eval) approximate(op func(*apd.Context, Number) (apd.Condition, error)) Value {
	d := new(apd.Decimal)
	cond, err := op(apd.BaseContext.WithPrecision(precision+4), d)
	if err == nil {
		cond, err = decimal128.Round(d, d)
		d.Reduce(d)
	}
	return ev.checked(d, cond, err)
}

// modulo has the sign of the divisor.
func (ev *Eval) modulo(x, y Number) Value {
	if y.IsZero() {
		return ev.Warn("division by zero")
	}
	ev.weigh(x, y)
	d := new(apd.Decimal)
	cond, err := exact.Rem(d, x, y)
	if err == nil && !d.IsZero() && d.Negative != y.Negative {
		return ev.calculate('+', d, y)
	}
	return ev.checked(d, cond, err)
}
