package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/libquickjs"
)

type jsValue = lib.TJSValue

const valueSize = unsafe.Sizeof(*new(jsValue))

var undefined = newValue(lib.EJS_TAG_UNDEFINED, 0)

// machine is one QuickJS runtime. Values are freed only where a long run would
// pile them up, since the whole heap is restored after each.
type machine struct {
	tls              *libc.TLS
	heap             heap
	runtime, context uintptr
	scratch          uintptr // for a result that QuickJS writes through a pointer

	begin, resolve, end jsValue // of the prelude

	host     Host
	budget   *budget
	measured int // the depth in frames at which their size was last added up
}

// machines lets a callback find its machine, by the TLS that QuickJS passes to all of them.
var machines sync.Map

func machineOf(tls *libc.TLS) *machine {
	m, _ := machines.Load(tls)
	return m.(*machine)
}

func newMachine() *machine {
	m := &machine{tls: libc.NewTLS()}
	m.heap.mappings = map[uintptr][]byte{}
	m.heap.grown = func() { m.budget.enlarge() }
	machines.Store(m.tls, m)
	return m
}

func (m *machine) close() {
	machines.Delete(m.tls)
	m.heap.release(0)
	m.tls.Close()
}

// place copies x into the heap, where QuickJS can point to it.
func place[T any](m *machine, x T) uintptr {
	address := m.heap.allocate(uint64(unsafe.Sizeof(x)))
	*at[T](address) = x
	return address
}

// text copies s into the heap, with a NUL after it.
func (m *machine) text(s string) uintptr {
	address := m.heap.allocate(uint64(len(s)) + 1)
	buffer := bytesAt(address, uintptr(len(s))+1)
	buffer[copy(buffer, s)] = 0
	return address
}

func (m *machine) boot(prelude string) {
	tls := m.tls
	m.scratch = place(m, uint64(0))
	m.runtime = lib.XJS_NewRuntime2(tls, place(m, lib.TJSMallocFunctions{
		Fjs_malloc: pointerTo(onMalloc), Fjs_free: pointerTo(onFree), Fjs_realloc: pointerTo(onRealloc),
		Fjs_malloc_usable_size: pointerTo(onUsableSize),
	}), 0)
	lib.XJS_SetMaxStackSize(tls, m.runtime, maxFrames)
	lib.XJS_SetInterruptHandler(tls, m.runtime, pointerTo(onPoll), 0)
	m.context = lib.XJS_NewContext(tls, m.runtime)

	host := lib.XJS_NewCFunction2(tls, m.context, pointerTo(onHostCall), m.text("host"), 0, lib.EJS_CFUNC_generic, 0)
	hooks := m.must(m.call(m.must(m.eval(prelude, "prelude", lib.MJS_EVAL_FLAG_STRICT)), host))
	m.begin, m.resolve, m.end = m.property(hooks, "begin"), m.property(hooks, "resolve"), m.property(hooks, "end")

	// The global object inherits what resolve gives. A Proxy in this place would make every name exist.
	const class = lib.EJS_CLASS_INIT_COUNT
	exotic := place(m, lib.TJSClassExoticMethods{Fget_own_property: pointerTo(onGlobal)})
	lib.XJS_NewClass(tls, m.runtime, class, place(m, lib.TJSClassDef{Fclass_name: m.text("Object"), Fexotic: exotic}))
	global := lib.XJS_GetGlobalObject(tls, m.context)
	names := lib.XJS_NewObjectProtoClass(tls, m.context, lib.XJS_GetPrototype(tls, m.context, global), class)
	lib.XJS_SetPrototype(tls, m.context, global, names)

	lib.XJS_RunGC(tls, m.runtime)
	lib.XJS_SetGCThreshold(tls, m.runtime, 2*chunkSize)
	m.pollSoon()
	m.heap.save()
}

func (m *machine) eval(source, file string, flags int32) jsValue {
	return lib.XJS_Eval(m.tls, m.context, m.text(source), lib.Tsize_t(len(source)), m.text(file), flags)
}

func (m *machine) property(object jsValue, name string) jsValue {
	return lib.XJS_GetPropertyStr(m.tls, m.context, object, m.text(name))
}

func (m *machine) call(function jsValue, args ...jsValue) jsValue {
	argv := m.heap.allocate(uint64(len(args)) * uint64(valueSize))
	copy(unsafe.Slice(at[jsValue](argv), len(args)), args)
	result := lib.XJS_Call(m.tls, m.context, function, undefined, int32(len(args)), argv)
	m.heap.free(argv)
	return result
}

func threw(v jsValue) bool { return tagOf(v) == lib.EJS_TAG_EXCEPTION }

// must ends the run if v stands for an exception.
func (m *machine) must(v jsValue) jsValue {
	if threw(v) {
		panic(stop{errors.New("script: " + m.toString(lib.XJS_GetException(m.tls, m.context)))})
	}
	return v
}

func (m *machine) compile(source string) []byte {
	function := m.eval(source, "script", lib.MJS_EVAL_FLAG_COMPILE_ONLY)
	if threw(function) {
		e := lib.XJS_GetException(m.tls, m.context)
		line, _ := m.toGo(m.property(e, "lineNumber")).(float64)
		column, _ := m.toGo(m.property(e, "columnNumber")).(float64)
		message := strings.Replace(m.toString(m.property(e, "message")), "stack overflow", "it is nested too deep", 1)
		panic(stop{&SyntaxError{max(int(line), 1), max(int(column), 1), message}})
	}
	code := lib.XJS_WriteObject(m.tls, m.context, m.scratch, function, lib.MJS_WRITE_OBJ_BYTECODE)
	if code == 0 {
		panic(stop{ErrStack})
	}
	return bytes.Clone(bytesAt(code, *at[uintptr](m.scratch)))
}

func (m *machine) run(code []byte) {
	m.measured = 0
	m.must(m.call(m.begin))
	address := m.text(unsafe.String(unsafe.SliceData(code), len(code)))
	function := m.must(lib.XJS_ReadObject(m.tls, m.context, address, lib.Tsize_t(len(code)), lib.MJS_READ_OBJ_BYTECODE))
	result := lib.XJS_EvalFunction(m.tls, m.context, function)
	for !threw(result) && lib.XJS_IsJobPending(m.tls, m.runtime) != 0 {
		lib.XJS_ExecutePendingJob(m.tls, m.runtime, m.scratch) // a failure rejects its promise
		m.budget.poll(0)
	}
	failed := threw(result)
	if failed {
		result = lib.XJS_GetException(m.tls, m.context)
	}
	m.must(m.call(m.end, m.toJS(failed), result))
}

func (m *machine) toString(v jsValue) string {
	address := lib.XJS_ToCStringLen2(m.tls, m.context, m.scratch, v, 0)
	if address == 0 {
		return ""
	}
	s := string(bytesAt(address, *at[uintptr](m.scratch)))
	lib.XJS_FreeCString(m.tls, m.context, address)
	return strings.ToValidUTF8(s, "\uFFFD") // for half of a surrogate pair
}

func (m *machine) toGo(v jsValue) any {
	switch tagOf(v) {
	case lib.EJS_TAG_NULL:
		return nil
	case lib.EJS_TAG_BOOL:
		return int32(payloadOf(v)) != 0
	case lib.EJS_TAG_INT:
		return float64(int32(payloadOf(v)))
	case lib.EJS_TAG_FLOAT64:
		return floatOf(v)
	case lib.EJS_TAG_STRING, lib.EJS_TAG_STRING_ROPE:
		return m.toString(v)
	case lib.EJS_TAG_SHORT_BIG_INT:
		return Ref(int32(payloadOf(v)))
	}
	return Undefined{}
}

func (m *machine) toJS(x any) jsValue {
	switch x := x.(type) {
	case nil:
		return newValue(lib.EJS_TAG_NULL, 0)
	case Undefined:
		return undefined
	case bool:
		return newValue(lib.EJS_TAG_BOOL, uint64(libc.Bool32(x)))
	case float64:
		if n := int32(x); math.Float64bits(float64(n)) == math.Float64bits(x) {
			return newValue(lib.EJS_TAG_INT, uint64(uint32(n)))
		}
		return newFloat(x)
	case string:
		address := m.text(x)
		v := lib.XJS_NewStringLen(m.tls, m.context, address, lib.Tsize_t(len(x)))
		m.heap.free(address)
		return v
	case Ref:
		return lib.XJS_NewBigInt64(m.tls, m.context, int64(x))
	}
	panic(fmt.Sprintf("sandbox: a host cannot give a %T", x))
}
