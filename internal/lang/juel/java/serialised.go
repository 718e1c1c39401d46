package java

import (
	"bytes"
	"maps"

	"github.com/potok/potok/internal/lang/javaser"
	"github.com/potok/potok/internal/value"
)

// original is the entry of a collection's info that holds the Java serialisation it was read from.
const original = "original"

// deserialise returns a JDK collection as a list or a map. Any other object can only be passed on.
func (s *Session) deserialise(v value.Value) any {
	document, err := javaser.Open(v)
	if err != nil {
		return opaque{v}
	}
	info := map[string]string{
		"objectTypeName": v.Info["objectTypeName"], "serializationDataFormat": "application/json", original: v.String(),
	}
	maps.Copy(info, document.Info)
	document.Info = info
	return s.Decode(document)
}

// reserialise gives a collection that has not changed its Java serialisation back.
func reserialise(v value.Value) value.Value {
	if v.Info[original] == "" {
		return v
	}
	was := value.Value{JSON: value.Text(v.Info[original]).JSON, Type: value.Object, Info: map[string]string{
		"objectTypeName": v.Info["objectTypeName"], "serializationDataFormat": javaser.Format,
	}}
	if document, _ := javaser.Open(was); bytes.Equal(document.JSON, v.JSON) {
		return was
	}
	v.Info = maps.Clone(v.Info)
	delete(v.Info, original)
	return v
}
