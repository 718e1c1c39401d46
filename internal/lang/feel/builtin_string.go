package feel

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"strings"
	"unicode/utf8"
)

func defineStrings() {
	unary := func(signature string, f func(string) Value) {
		define(signature, func(ev *Eval, a []Value) Value {
			result := f(a[0].(string))
			if s, ok := result.(string); ok {
				ev.reserve(len(s))
			}
			return result
		})
	}
	unary("string length(string:s)", func(s string) Value { return Int(utf8.RuneCountInString(s)) })
	unary("upper case(string:s)", func(s string) Value { return strings.ToUpper(strings.ReplaceAll(s, "ß", "SS")) })
	unary("lower case(string:s)", func(s string) Value { return strings.ToLower(s) })
	unary("trim(string:s)", func(s string) Value { return strings.TrimSpace(s) })
	unary("is blank(string:s)", func(s string) Value { return strings.TrimSpace(s) == "" })
	unary("to base64(value:s)", func(s string) Value { return base64.StdEncoding.EncodeToString([]byte(s)) })
	define("from base64(value:s)", func(ev *Eval, a []Value) Value {
		data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(a[0].(string), "="))
		return ev.orNull(strings.ToValidUTF8(string(data), "\ufffd"), err == nil, a[0], "base64")
	})

	search := func(name string, f func(s, match string) Value) {
		define(name+"(string:s, match:s)", func(_ *Eval, a []Value) Value { return f(a[0].(string), a[1].(string)) })
	}
	search("contains", func(s, match string) Value { return strings.Contains(s, match) })
	search("starts with", func(s, match string) Value { return strings.HasPrefix(s, match) })
	search("ends with", func(s, match string) Value { return strings.HasSuffix(s, match) })
	search("substring before", func(s, match string) Value { return s[:max(0, strings.Index(s, match))] })
	search("substring after", func(s, match string) Value {
		_, after, _ := strings.Cut(s, match)
		return after
	})

	define("substring(string:s, start position:n, length:n~)", substring)
	define("string join(list:l, delimiter:s~)", stringJoin)
	define("string join(list:l, delimiter:s~, prefix:s, suffix:s)", stringJoin)
	define("uuid()", uuid)
	define("matches(input:s, pattern:s, flags:s~)", matches)
	define("replace(input:s, pattern:s, replacement:s, flags:s~)", replace)
	define("split(string:s, delimiter:s)", split)
	define("extract(string:s, pattern:s)", extract)
}

func substring(ev *Eval, a []Value) Value {
	s := a[0].(string)
	start := truncate(a[1])
	if start < 0 {
		start = max(1, utf8.RuneCountInString(s)+start+1)
	} else if start == 0 {
		return pick[Value](ev.Mode == Camunda, "", ev.Warn("positions in a string begin at 1"))
	}
	s = s[byteOffset(s, start-1):]
	if a[2] == nil {
		return s
	}
	if length := truncate(a[2]); length >= 0 {
		return s[:byteOffset(s, length)]
	}
	return ev.Warn("the length of a substring cannot be negative")
}

// byteOffset returns where the character after the first n begins.
func byteOffset(s string, n int) int {
	for i := range s {
		if n--; n < 0 {
			return i
		}
	}
	return len(s)
}

func stringJoin(ev *Eval, a []Value) Value {
	delimiter, _ := a[1].(string)
	var prefix, suffix string
	if len(a) > 2 {
		prefix, suffix = a[2].(string), a[3].(string)
	}
	var parts []string
	size := len(prefix) + len(suffix)
	for _, item := range ev.items(a[0]) {
		if s, ok := item.(string); ok {
			parts, size = append(parts, s), size+len(s)+len(delimiter)
		} else if item != nil {
			return ev.Warn("string join cannot take a %s", KindOf(item))
		}
	}
	ev.reserve(size)
	return prefix + strings.Join(parts, delimiter) + suffix
}

// uuid returns one of version 4, from the Env's source of randomness.
func uuid(ev *Eval, _ []Value) Value {
	ev.Step(4)
	b := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, ev.Env.Random()), ev.Env.Random())
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

func matches(ev *Eval, a []Value) Value {
	re := ev.pattern(a[1], a[2])
	if re == nil {
		return nil
	}
	return len(re.find(ev, a[0].(string), false)) > 0
}

func split(ev *Eval, a []Value) Value {
	s, re := a[0].(string), ev.pattern(a[1], nil)
	if re == nil {
		return nil
	}
	parts, from := List{}, 0
	for _, m := range re.find(ev, s, true) {
		if m[1] > 0 { // as in Java, an empty match at the start splits nothing off
			parts, from = append(parts, s[from:m[0]]), m[1]
		}
	}
	return append(parts, s[from:])
}

func extract(ev *Eval, a []Value) Value {
	s, re := a[0].(string), ev.pattern(a[1], nil)
	if re == nil {
		return nil
	}
	found := List{}
	for _, m := range re.find(ev, s, true) {
		found = append(found, s[m[0]:m[1]])
	}
	return found
}

func replace(ev *Eval, a []Value) Value {
	s, template, re := a[0].(string), a[2].(string), ev.pattern(a[1], a[3])
	if re == nil {
		return nil
	}
	flags, _ := a[3].(string)
	var out []byte
	from := 0
	for _, m := range re.find(ev, s, true) {
		ev.scan(len(template))
		out, from = append(out, s[from:m[0]]...), m[1]
		if strings.Contains(flags, "q") {
			out = append(out, template...)
		} else {
			out = re.expand(ev, out, template, s, m)
		}
		ev.checkSize(len(out))
	}
	ev.reserve(len(out) + len(s) - from)
	return string(out) + s[from:]
}
