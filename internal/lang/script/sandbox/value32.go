//go:build 386 || arm

package sandbox

import (
	"math"

	lib "modernc.org/libquickjs"
)

// These are macros in quickjs.h. On 32 bits a value is a shifted float, whose NaNs hold the other types.

const floatShift = (0x7ff80000 - lib.EJS_TAG_FIRST + 1) << 32

func payloadOf(v jsValue) uint64                 { return uint64(uint32(v)) }
func floatOf(v jsValue) float64                  { return math.Float64frombits(v + floatShift) }
func newValue(tag int32, payload uint64) jsValue { return uint64(tag)<<32 | payload }

func tagOf(v jsValue) int32 {
	if tag := int32(v >> 32); tag >= lib.EJS_TAG_FIRST && tag < lib.EJS_TAG_FLOAT64 {
		return tag
	}
	return lib.EJS_TAG_FLOAT64
}

func newFloat(f float64) jsValue {
	bits := math.Float64bits(f)
	if math.IsNaN(f) {
		bits = 0x7ff8 << 48
	}
	return bits - floatShift
}
