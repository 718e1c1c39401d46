package sandbox

import (
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/libquickjs"
)

// pollEvery is the number of calls and loop turns between polls. With QuickJS's
// own 10,000, a loop over a slow built-in function would hardly ever poll.
const pollEvery = 64

// pointerTo returns a top-level function as the C function pointer that libquickjs calls.
func pointerTo[F any](function F) uintptr { return *(*uintptr)(unsafe.Pointer(&function)) }

// The allocator keeps the count by which QuickJS decides to collect cycles.

func onMalloc(tls *libc.TLS, state uintptr, size lib.Tsize_t) uintptr {
	block := machineOf(tls).heap.allocate(uint64(size)) //nolint:unconvert // size_t has 32 bits on some platforms
	at[lib.TJSMallocState](state).Fmalloc_size += lib.Tsize_t(blockSize(block))
	return block
}

func onFree(tls *libc.TLS, state, block uintptr) {
	if block != 0 {
		at[lib.TJSMallocState](state).Fmalloc_size -= lib.Tsize_t(blockSize(block))
		machineOf(tls).heap.free(block)
	}
}

func onRealloc(tls *libc.TLS, state, block uintptr, size lib.Tsize_t) (moved uintptr) {
	old := uintptr(onUsableSize(tls, block))
	if size > 0 && uintptr(size) <= old && uintptr(size) > old/2 {
		return block
	}
	if size > 0 {
		moved = onMalloc(tls, state, size)
		copy(bytesAt(moved, uintptr(size)), bytesAt(block, old))
	}
	onFree(tls, state, block)
	return moved
}

func onUsableSize(_ *libc.TLS, block uintptr) lib.Tsize_t {
	if block == 0 {
		return 0
	}
	return lib.Tsize_t(blockSize(block))
}

func onPoll(tls *libc.TLS, _, _ uintptr) int32 {
	m, frames := machineOf(tls), tls.StackSlots()
	if m.context == 0 {
		return 0
	}
	m.pollSoon()
	m.budget.poll(frames)
	if m.measured = min(m.measured, frames); frames > m.measured+pollEvery/2 {
		m.measured = frames
		m.checkFrameBytes()
	}
	return 0
}

func (m *machine) pollSoon() { at[lib.TJSContext](m.context).Finterrupt_counter = pollEvery }

// checkFrameBytes stops the recursion of a function with thousands of arguments
// or variables. QuickJS only counts frames.
func (m *machine) checkFrameBytes() {
	var values uintptr
	for address := at[lib.TJSRuntime](m.runtime).Fcurrent_stack_frame; address != 0; {
		frame := at[lib.TJSStackFrame](address)
		address, values = frame.Fprev_frame, values+uintptr(frame.Farg_count)
		if tagOf(frame.Fcur_func) != lib.EJS_TAG_OBJECT {
			continue
		}
		if f := at[lib.TJSObject](uintptr(payloadOf(frame.Fcur_func))); f.Fclass_id == lib.EJS_CLASS_BYTECODE_FUNCTION {
			code := at[lib.TJSFunctionBytecode](*(*uintptr)(unsafe.Pointer(&f.Fu)))
			values += uintptr(code.Farg_count) + uintptr(code.Fvar_count) + uintptr(code.Fstack_size)
		}
	}
	if values*valueSize > maxFrameBytes {
		panic(stop{ErrStack})
	}
}

func onHostCall(tls *libc.TLS, _ uintptr, _ jsValue, count int32, argv uintptr) jsValue {
	m, args, size := machineOf(tls), make([]any, count), 0
	for i, v := range unsafe.Slice(at[jsValue](argv), count) {
		args[i] = m.toGo(v)
		// One long text may be passed many times over, and each is copied.
		text, _ := args[i].(string)
		if size += len(text); size > MaxMemory {
			panic(stop{ErrMemory})
		}
	}
	return m.toJS(m.host(args))
}

// onGlobal returns 1 if the property exists, 0 if not, and -1 after an exception.
func onGlobal(tls *libc.TLS, context, descriptor uintptr, _ jsValue, atom lib.TJSAtom) int32 {
	m, name := machineOf(tls), lib.XJS_AtomToValue(tls, context, atom)
	v := m.call(m.resolve, name)
	lib.XFreeValue(tls, context, name)
	switch {
	case threw(v):
		return -1
	case tagOf(v) == lib.EJS_TAG_UNDEFINED:
		return 0
	case descriptor == 0:
		lib.XFreeValue(tls, context, v)
	default:
		*at[lib.TJSPropertyDescriptor](descriptor) = lib.TJSPropertyDescriptor{
			Fflags: lib.MJS_PROP_C_W_E, Fvalue: v, Fgetter: undefined, Fsetter: undefined,
		}
	}
	return 1
}
