package form

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/cockroachdb/apd/v3"
	"github.com/dlclark/regexp2/v2"

	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/schedule"
	"github.com/potok/potok/internal/value"
)

const hostLabel = `[[:alnum:]]([[:alnum:]-]{0,61}[[:alnum:]])?`

var (
	// email is HTML's definition of a valid address.
	email = regexp.MustCompile("^[[:alnum:].!#$%&'*+/=?^_\x60{|}~-]+@" + hostLabel + `(\.` + hostLabel + ")*$")
	// phone takes all that form-js takes, without its list of countries.
	phone = regexp.MustCompile(`(\+|00)[1-9]\d{5,}$`)
	clock = regexp.MustCompile(`^([01]\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)?$`)
	// earliestZone is where a day ends last. The browser's own zone is not known here.
	earliestZone = time.FixedZone("", -12*60*60)
)

// convert returns an answer as the field submits it, or else says what the field takes.
func (s *scope) convert(c *component, x any) (_ any, takes error) {
	text, isText := x.(string)
	trimmed := strings.TrimSpace(text)
	switch {
	case c.Type == "textfield" || c.Type == "textarea":
		if n, isNumber := x.(json.Number); isNumber {
			return string(n), nil
		}
		return x, unless(isText || x == nil, "text")
	case c.Type == "checkbox":
		return x == true || x == "true", unless(blank(x) || x == true || x == "true" || x == "false", "true or false")
	case x == nil || isText && trimmed == "" && c.Type != "":
		return nil, nil
	case c.Type == "number":
		if isText {
			x = json.Number(trimmed)
		}
		n, _ := x.(json.Number)
		if decimal(n) == nil || !json.Valid([]byte(n)) {
			return nil, fault.Errorf("a number")
		}
		if c.SerializeToString {
			return string(n), nil
		}
	case c.Type == "datetime":
		return trimmed, s.checkMoment(c, trimmed)
	case c.Type == "select" || c.Type == "radio":
		return x, s.checkChoices(c, []any{x})
	case c.isMultiple():
		chosen, isList := x.([]any)
		return x, cmp.Or(unless(isList, "a list"), s.checkChoices(c, chosen))
	}
	return x, nil
}

// unless returns a complaint if ok is false.
func unless(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fault.Errorf(format, args...)
}

func (s *scope) checkMoment(c *component, text string) (takes error) {
	if c.Subtype == "time" {
		return unless(clock.MatchString(text), "a time such as 09:30")
	}
	day, _, hasTime := strings.Cut(text, "T")
	_, badDay := time.Parse(time.DateOnly, day)
	_, err := schedule.ParseDate(text, time.UTC)
	switch valid := badDay == nil && err == nil; {
	case c.Subtype == "datetime" && (!valid || !hasTime):
		return fault.Errorf("a date and time such as 2030-01-31T09:30Z")
	case !valid || c.Subtype != "datetime" && hasTime && !s.Camunda7 && !s.isDate(c):
		return fault.Errorf("a date such as 2030-01-31")
	}
	today := s.Now().In(earliestZone).Format(time.DateOnly)
	return unless(!c.DisallowPassedDates || day >= today, "a date that has not passed")
}

// isDate reports whether the field's variable is a Camunda 7 Date, which always has a time.
func (s *scope) isDate(c *component) bool { return s.Current[c.Key].Type == value.Date }

func (s *scope) checkChoices(c *component, chosen []any) (takes error) {
	var options []any
	switch {
	case c.ValuesKey != "":
		v, _ := s.Get(c.ValuesKey)
		options, _ = decode(v).([]any)
	case c.Values != nil:
		for _, v := range c.Values {
			options = append(options, decode(v))
		}
	case s.program(c.ValuesExpression) == nil:
		return nil
	default:
		options, _ = s.evaluate(c.ValuesExpression).([]any)
	}
	values, names := make([]any, len(options)), make([]string, len(options))
	for i, o := range options {
		values[i], _ = option(o)
		names[i] = encode(values[i]).String()
	}
	for _, x := range chosen {
		if s.overdue() || !slices.ContainsFunc(values, func(v any) bool { return same(v, x) }) {
			if c.Values == nil || len(names) > 20 {
				return fault.Errorf("one of its options")
			}
			return fault.Errorf("one of %s", strings.Join(names, ", "))
		}
	}
	return nil
}

// check returns the first constraint that a field's value breaks, in words.
func (s *scope) check(p place, x any) (complaint error) {
	list, isList := x.([]any)
	if x == nil || x == "" || isList && len(list) == 0 || x == false && p.Type == "checkbox" {
		return unless(!p.Validate.Required || p.unsure, "is required")
	}
	if n := decimal(x); n != nil {
		complaint = s.checkNumber(p.component, n)
	}
	if text, isText := x.(string); isText && complaint == nil {
		complaint = s.checkText(p.component, text)
	}
	return complaint
}

func (s *scope) checkNumber(c *component, n *apd.Decimal) (complaint error) {
	if least := decimal(s.resolve(c.Validate.Min)); least != nil && n.Cmp(least) < 0 {
		return fault.Errorf("must be at least %s", least.Text('f'))
	}
	if most := decimal(s.resolve(c.Validate.Max)); most != nil && n.Cmp(most) > 0 {
		return fault.Errorf("must be at most %s", most.Text('f'))
	}
	if c.Type != "number" {
		return nil
	}
	var reduced, rest apd.Decimal
	reduced.Reduce(n)
	if digits, limited := c.DecimalDigits.AsInt(); limited && digits >= 0 && int64(-reduced.Exponent) > digits {
		if digits == 0 {
			return fault.Errorf("must be a whole number")
		}
		return fault.Errorf("must have at most %d decimal digits", digits)
	}
	if step := decimal(decode(c.Increment)); step != nil && !step.IsZero() {
		_, err := apd.BaseContext.WithPrecision(4*maxDigits).Rem(&rest, n, step)
		return unless(err == nil && rest.IsZero(), "must be a multiple of %s", step.Text('f'))
	}
	return nil
}

// length counts as JavaScript and Java do.
func length(text string) int64 { return int64(len(utf16.Encode([]rune(text)))) }

func (s *scope) checkText(c *component, text string) (complaint error) {
	rules, n := c.Validate, apd.New(length(strings.TrimSpace(text)), 0)
	if least := decimal(s.resolve(rules.MinLength)); least != nil && n.Cmp(least) < 0 {
		return fault.Errorf("must have at least %s characters", least.Text('f'))
	}
	if most := decimal(s.resolve(rules.MaxLength)); most != nil && n.Cmp(most) > 0 {
		return fault.Errorf("must have at most %s characters", most.Text('f'))
	}
	switch {
	case rules.ValidationType == "email" && !email.MatchString(text):
		return fault.Errorf("must be an email address")
	case rules.ValidationType == "phone" && !phone.MatchString(text):
		return fault.Errorf("must be an international phone number, such as +4930123456")
	case rules.Pattern == "" || s.matches(rules.Pattern, text):
		return nil
	case rules.PatternErrorMessage != "":
		return fault.Errorf("is refused: %s", rules.PatternErrorMessage)
	}
	return fault.Errorf("must match the pattern %s", rules.Pattern)
}

// maxMatch bounds the backtracking of one pattern.
const maxMatch = time.Second

// matches takes a JavaScript pattern. Nothing matches one that does not compile.
func (s *submitting) matches(pattern, text string) bool {
	re, known := s.patterns[pattern]
	if !known {
		if re, _ = regexp2.Compile(pattern, regexp2.ECMAScript); re != nil {
			re.MatchTimeout = maxMatch
		}
		s.patterns[pattern] = re
	}
	if re == nil || s.overdue() {
		return false
	}
	matched, err := re.MatchString(text)
	if err != nil {
		s.patterns[pattern] = nil // it gets no second try in a later pass
	}
	return matched
}
