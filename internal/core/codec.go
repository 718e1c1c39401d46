package core

import (
	"fmt"
	"math"

	"github.com/fxamacker/cbor/v2"

	"github.com/potok/potok/internal/fault"
)

// format is the first byte of every head and page.
const format = 1

var (
	encoding, _ = cbor.EncOptions{}.UserBufferEncMode()
	decoding, _ = cbor.DecOptions{
		MaxArrayElements: math.MaxInt32, MaxMapPairs: math.MaxInt32, UTF8: cbor.UTF8DecodeInvalid,
	}.DecMode()
)

func (tr *Tree) encode(v any) []byte {
	tr.buf.Reset()
	tr.buf.WriteByte(format)
	if err := encoding.MarshalToBuffer(v, &tr.buf); err != nil {
		tr.abort(fmt.Errorf("%w: encode state: %w", fault.ErrInternal, err))
	}
	return append([]byte(nil), tr.buf.Bytes()...)
}

func (tr *Tree) decode(data []byte, v any) {
	if len(data) == 0 || data[0] != format {
		tr.abort(fault.New(fault.ErrInternal, "instance %d: a part of its state is missing or has an unknown format",
			tr.root))
	}
	if err := decoding.Unmarshal(data[1:], v); err != nil {
		tr.abort(fmt.Errorf("%w: instance %d: decode state: %w", fault.ErrInternal, tr.root, err))
	}
}
