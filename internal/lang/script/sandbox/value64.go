//go:build !(386 || arm)

package sandbox

import (
	"math"
	"unsafe"

	lib "modernc.org/libquickjs"
)

// These are macros in quickjs.h. On 64 bits a value is a payload and a tag.

func tagOf(v jsValue) int32      { return int32(v.Ftag) }
func payloadOf(v jsValue) uint64 { return *(*uint64)(unsafe.Pointer(&v)) }
func floatOf(v jsValue) float64  { return math.Float64frombits(payloadOf(v)) }
func newFloat(f float64) jsValue { return newValue(lib.EJS_TAG_FLOAT64, math.Float64bits(f)) }

func newValue(tag int32, payload uint64) jsValue {
	v := jsValue{Ftag: int64(tag)}
	*(*uint64)(unsafe.Pointer(&v)) = payload
	return v
}
