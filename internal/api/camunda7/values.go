package camunda7

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/lang/javaser"
	"github.com/potok/potok/internal/value"
)

// typedValue is a variable in a request.
type typedValue struct {
	Type      string
	Value     json.RawMessage
	ValueInfo map[string]any
	Local     flag // in an instruction of a modification
}

// variables are typed values, converted as they are read.
type variables value.Vars

func (vs *variables) UnmarshalJSON(data []byte) error {
	var typed map[string]typedValue
	if err := json.Unmarshal(data, &typed); err != nil {
		return badRequest.say(`variables must be written as {"name": {"value": …, "type": …}}`)
	}
	if len(typed) > 0 {
		*vs = make(variables, len(typed))
	}
	for name, t := range typed {
		v, err := t.convert(name)
		if err != nil {
			return err
		}
		(*vs)[name] = v
	}
	return nil
}

func (vs variables) data() core.Data { return core.Data{Variables: value.Vars(vs)} }

const (
	typeName   = "objectTypeName"
	dataFormat = "serializationDataFormat"
)

var integerBits = map[value.Type]int{value.Short: 16, value.Integer: 32, value.Long: 64}

func (t typedValue) convert(name string) (v value.Value, err error) {
	if len(t.Value) > 0 {
		if err := v.UnmarshalJSON(t.Value); err != nil {
			return v, err
		}
	}
	if t.Type != "" {
		v, err = t.as(value.Type(strings.ToUpper(t.Type[:1])+t.Type[1:]), v)
	} else if v.IsNumber() && bytes.ContainsAny(v.JSON, ".eE") {
		v, err = t.as(value.Double, v)
	}
	if _, ready := errors.AsType[*rejection](err); err != nil && !ready {
		return v, badRequest.say("variable %q: %v", name, err)
	}
	v.Transient = t.ValueInfo["transient"] == true
	t.markIfSealed(v)
	return v, err
}

// as converts a JSON value to a type.
func (t typedValue) as(kind value.Type, given value.Value) (v value.Value, err error) {
	s, null := given.String(), given.IsNull()
	_, isText := given.AsText()
	v.Type = kind
	switch kind {
	case "Null":
		if v.Type = ""; !null {
			err = errors.New("it takes only null")
		}
	case value.String:
		if !null {
			v = value.Text(s)
		}
	case value.Boolean, value.Short, value.Integer, value.Long, value.Double, value.Date:
		if s = strings.TrimSpace(s); s != "" {
			v, err = parseScalar(kind, s)
		}
	case value.Bytes, value.File:
		if v.JSON = given.JSON; kind == value.File {
			if v.Info = t.info("filename", "mimeType", "encoding"); v.Info["filename"] == "" {
				return v, style{500, "IllegalArgumentException", false}.say("a File needs valueInfo.filename")
			}
		}
		if _, bad := decodeBase64(s); !null && (!isText || bad != nil) {
			err = errors.New("it takes base64 text")
		}
	case value.JSON, value.XML, value.Object:
		if !null && !isText {
			return v, fmt.Errorf("a value of type %s must be sent as a string that holds the document", kind)
		}
		return t.document(kind, given)
	default:
		return v, fmt.Errorf("Unsupported value type '%s'", t.Type) //nolint:staticcheck // Camunda's words
	}
	if err != nil {
		//nolint:staticcheck // Camunda's words
		err = fmt.Errorf("Cannot convert value '%.100s' to type %s: %w", s, kind, err)
	}
	return v, err
}

func parseScalar(kind value.Type, s string) (value.Value, error) {
	switch kind {
	case value.Boolean:
		if b := strings.EqualFold(s, "true"); b || strings.EqualFold(s, "false") {
			return value.Bool(b), nil
		}
		return value.Value{}, errors.New("it takes true or false")
	case value.Date:
		at, err := parseDate(s)
		if err != nil {
			return value.Value{}, errors.New("it takes " + dateExample)
		}
		return value.Time(at), nil
	case value.Double:
		f, err := strconv.ParseFloat(s, 64)
		if err != nil || math.IsInf(f, 0) || math.IsNaN(f) {
			return value.Value{}, errors.New("it takes a finite number")
		}
		v, err := value.Of(f)
		v.Type = kind
		return v, err
	}
	n, err := strconv.ParseInt(s, 10, integerBits[kind])
	if err != nil {
		return value.Value{}, fmt.Errorf("it takes a whole number of %d bits", integerBits[kind])
	}
	return value.Value{JSON: value.Int(n).JSON, Type: kind}, nil
}

func (t typedValue) document(kind value.Type, given value.Value) (value.Value, error) {
	v := given
	var info map[string]string
	if kind == value.Object {
		if info = t.info(typeName, dataFormat); info[dataFormat] == "" || info[typeName] == "" && !given.IsNull() {
			return v, restFailure.say("an Object needs valueInfo.%s and valueInfo.%s", typeName, dataFormat)
		}
	}
	if !given.IsNull() && (kind == value.JSON || inJSON(info)) {
		if err := v.UnmarshalJSON([]byte(given.String())); err != nil {
			return v, fmt.Errorf("its text is not JSON: %w", err)
		}
	}
	v.Type, v.Info = kind, info
	return v, nil
}

func inJSON(info map[string]string) bool { return strings.Contains(info[dataFormat], "json") }

func (t typedValue) info(names ...string) map[string]string {
	info := map[string]string{}
	for given, v := range t.ValueInfo {
		for _, name := range names {
			// The JavaScript client writes "mimetype".
			if s, ok := v.(string); ok && s != "" && strings.EqualFold(given, name) {
				info[name] = s
			}
		}
	}
	return info
}

func decodeBase64(s string) ([]byte, error) {
	return base64.RawStdEncoding.DecodeString(strings.TrimRight(s, "=\r\n"))
}

// typeOf returns the Camunda type of any value, whichever door it came by.
func typeOf(v value.Value) value.Type {
	if v.Type != "" {
		return v.Type
	}
	switch first := v.Bytes()[0]; {
	case first == 'n':
		return "Null"
	case first == '"':
		return value.String
	case first == 't' || first == 'f':
		return value.Boolean
	case !v.IsNumber():
		return value.Object
	}
	switch n, err := strconv.ParseInt(string(v.JSON), 10, 64); {
	case err != nil:
		return value.Double
	case n == int64(int32(n)):
		return value.Integer
	}
	return value.Long
}

// showValue returns a value as Camunda sends it.
func showValue(v value.Value, deserialise bool) object {
	kind, info := typeOf(v), object{}
	var shown any = json.RawMessage(v.Bytes())
	switch kind {
	case value.Double:
		if v.IsNumber() && !bytes.ContainsAny(v.JSON, ".eE") {
			shown = json.RawMessage(string(v.JSON) + ".0")
		}
	case value.Date:
		if at, err := time.Parse(time.RFC3339, v.String()); err == nil {
			shown = at.UTC().Format(dateLayout)
		}
	case value.File:
		shown = nil
		for _, name := range []string{"filename", "mimeType", "encoding"} {
			if v.Info[name] != "" {
				info = append(info, field{name, v.Info[name]})
			}
		}
	case value.JSON:
		if shown = when(!v.IsNull(), string(v.JSON)); deserialise && shown != nil {
			shown = spinNode(v)
		}
	case value.Object:
		class := "java.util.LinkedHashMap"
		if v.Bytes()[0] == '[' {
			class = "java.util.ArrayList"
		}
		info = object{{typeName, cmp.Or(v.Info[typeName], class)},
			{dataFormat, cmp.Or(v.Info[dataFormat], "application/json")}}
		if v.Info[trustMark] != "" {
			info = append(info, field{trustMark, true})
		}
		if !deserialise && !v.IsNull() && (v.Info[dataFormat] == "" || inJSON(v.Info)) {
			shown = string(v.JSON)
		}
		if deserialise {
			document, _ := javaser.Open(v) // an application's own class stays as it came
			shown = json.RawMessage(document.Bytes())
		}
	}
	if v.Transient {
		info = append(info, field{"transient", true})
	}
	return object{{"type", string(kind)}, {"value", shown}, {"valueInfo", info}}
}

// spinNode is what Camunda shows of a deserialised Json value: the properties of Spin's Java object.
func spinNode(v value.Value) object {
	kind := map[byte]string{'{': "object", '[': "array", '"': "string", 't': "boolean", 'f': "boolean"}[v.JSON[0]]
	kind = cmp.Or(kind, "number")
	node := object{{"dataFormatName", "application/json"}, {"nodeType", strings.ToUpper(kind)},
		{"value", kind != "object" && kind != "array"}}
	for _, name := range []string{"object", "array", "string", "boolean", "number", "null"} {
		node = append(node, field{name, name == kind})
	}
	return node
}

func showVariables(vars value.Vars, deserialise bool) object {
	o := make(object, 0, len(vars))
	for _, name := range vars.Names() {
		o = append(o, field{name, showValue(vars[name], deserialise)})
	}
	return o
}

// download returns the bytes of a File or Bytes value.
func download(name string, v value.Value) (any, error) {
	if v.Type != value.File && v.Type != value.Bytes {
		return nil, badRequest.say("Value of variable with id %s is not a binary value.", name)
	}
	data, err := decodeBase64(v.String())
	mediaType := cmp.Or(v.Info["mimeType"], octets)
	if encoding := v.Info["encoding"]; encoding != "" {
		mediaType += ";charset=" + encoding
	}
	return content{mediaType, v.Info["filename"], data}, err
}
