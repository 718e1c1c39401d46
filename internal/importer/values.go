package importer

import (
	"context"
	"encoding/base64"
	"maps"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/potok/potok/internal/lang/javaser"
	"github.com/potok/potok/internal/value"
)

var wholeNumbers = map[string]value.Type{"short": value.Short, "integer": value.Integer, "long": value.Long}

// value converts a variable, which Camunda stores under the name of its serializer.
func (r *run) value(ctx context.Context, name, serializer string, c content) (value.Value, error) {
	data, err := r.source.bytes(ctx, c.Bytes)
	if err != nil {
		return value.Value{}, err
	}
	v, err := convert(serializer, c, data)
	if err != nil {
		return v, refuse("the variable %q %v", name, err)
	}
	if javaser.Holds(v) && r.Application != "" { // Camunda let the application read it, so the starter may
		v.Info["fromApplication"] = "true"
	}
	return v, nil
}

func convert(serializer string, c content, data []byte) (v value.Value, err error) {
	switch serializer {
	case "null", "":
	case "string":
		if v.Type = value.String; c.Text != nil {
			v = value.Text(*c.Text)
		}
	case "boolean":
		if v.Type = value.Boolean; c.Long != nil {
			v = value.Bool(*c.Long == 1)
		}
	case "short", "integer", "long":
		if v.Type = wholeNumbers[serializer]; c.Long != nil {
			v.JSON = value.Int(*c.Long).JSON
		}
	case "double":
		if c.Double != nil {
			if v, err = value.Of(*c.Double); err != nil {
				return v, refuse("is %v, and Potok has only finite numbers", *c.Double)
			}
		}
		v.Type = value.Double
	case "date":
		if v.Type = value.Date; c.Long != nil {
			v = value.Time(time.UnixMilli(*c.Long))
		}
	case "bytes":
		v = value.Value{Type: value.Bytes, JSON: inBase64(data)}
	case "file":
		v = file(c, data)
	case "json":
		return document(value.JSON, "application/json", data)
	case "xml":
		return document(value.XML, "application/xml", data)
	default:
		return object(serializer, c.Text2, data)
	}
	return v, nil
}

func inBase64(data []byte) []byte {
	if data == nil {
		return nil
	}
	return append(base64.StdEncoding.AppendEncode([]byte{'"'}, data), '"')
}

func file(c content, data []byte) value.Value {
	mimeType, encoding, _ := strings.Cut(c.Text2, "#")
	info := map[string]string{"mimeType": mimeType, "encoding": encoding}
	if c.Text != nil {
		info["filename"] = *c.Text
	}
	maps.DeleteFunc(info, func(_, text string) bool { return text == "" })
	return value.Value{Type: value.File, JSON: inBase64(data), Info: info}
}

func object(serializer, class string, data []byte) (v value.Value, err error) {
	format, bySpin := strings.CutPrefix(serializer, "spin://")
	switch {
	case bySpin:
		v, err = document(value.Object, format, data)
	case serializer == "serializable":
		format, v = javaser.Format, value.Value{Type: value.Object, JSON: inBase64(data)}
	default:
		return v, refuse("was stored by the serializer %q, which Potok does not have", serializer)
	}
	if v.Info = map[string]string{"serializationDataFormat": format}; class != "" {
		v.Info["objectTypeName"] = class
	}
	return v, err
}

func document(kind value.Type, format string, data []byte) (v value.Value, err error) {
	switch {
	case data == nil:
	case !utf8.Valid(data):
		return v, refuse("is not UTF-8")
	case !strings.Contains(format, "json"):
		v = value.Text(string(data))
	default:
		if err := v.UnmarshalJSON(data); err != nil {
			return v, refuse("is not JSON: %v", err)
		}
	}
	v.Type = kind
	return v, nil
}
