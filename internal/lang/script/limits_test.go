package script

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/potok/potok/internal/lang/expr"
	"github.com/potok/potok/internal/lang/script/sandbox"
	"github.com/potok/potok/internal/value"
)

func evalWithin(t *testing.T, limit time.Duration, source string, env expr.Env) (value.Value, error) {
	t.Helper()
	p, err := Compile(source)
	if err != nil {
		t.Errorf("%.60s: %v", source, err)
		return value.Value{}, err
	}
	p.(*program).maxTime = limit
	return p.Eval(env)
}

func TestTimeIsBounded(t *testing.T) {
	for _, source := range []string{
		`for (;;) {}`,
		`for (;;) try { execution.setVariable('n', n + 1) } catch (e) {} finally { continue }`,
		`({get a() { for (;;); }})`,
		`throw {toString() { for (;;); }}`,
		`/^(a+)+$/.test('a'.repeat(60) + 'b')`,
		`(function again() { Promise.resolve().then(again) })()`,
		// These stay inside one built-in function, which never polls.
		`Array.prototype.indexOf.call({length: 2 ** 53}, 1)`,
		`new Array(4e9).join('')`,
		`'a'.repeat(2e6).indexOf('a'.repeat(1e6) + 'b')`,
	} {
		_, err := evalWithin(t, 30*time.Millisecond, source, newEnv())
		if err == nil || !strings.Contains(err.Error(), "runs longer than") {
			t.Errorf("%s fails with %v", source, err)
		}
	}
}

func TestMemoryIsBounded(t *testing.T) {
	for _, source := range []string{
		`let line = '', lines = []; for (let i = 0; i < 20000; i++) lines.push(line += 'one more item, '); lines.join('\n')`,
		`for (;;) try { 'x'.repeat(2 ** 29) } catch (e) {}`,
		`let t = 'x'; for (let i = 0; i < 40; i++) t += t; t.length`,
		`new ArrayBuffer(1e9)`,
		`let a = ['x'.repeat(1e6)]; for (let i = 0; i < 20; i++) a = [a, a]; JSON.stringify(a)`,
		`'x'.repeat(1e5).replace(/x/g, "$'")`,
		`list.add(...Array(1000).fill('x'.repeat(1e6)))`,
	} {
		if _, err := evalWithin(t, time.Minute, source, newEnv()); !errors.Is(err, sandbox.ErrMemory) {
			t.Errorf("%s fails with %v", source, err)
		}
	}
}

func TestWorkOfTheHostIsBounded(t *testing.T) {
	source := `const text = 'x'.repeat(1e6); for (;;) try { list.add(text) } catch (e) {}`
	if _, err := evalWithin(t, time.Minute, source, newEnv()); err == nil || !strings.Contains(err.Error(), "steps") {
		t.Errorf("it fails with %v", err)
	}
}

func TestStackIsBounded(t *testing.T) {
	const deep = `let a = []; for (let i = 0; i < 5e4; i++) a = [a]; `
	for _, source := range []string{
		`function f() { f() } f()`,
		`function f() { [1].forEach(f) } f()`,
		`const o = {get a() { return this.a }}; o.a`,
		`const o = {toString() { return '' + this }}; '' + o`,
		`function* g() { yield* g() } g().next()`,
		`let f = () => 1; for (let i = 0; i < 5e3; i++) f = Object.defineProperty(f.bind(), 'name', {value: ''}); f()`,
		`let p = {}; for (let i = 0; i < 5e4; i++) p = new Proxy(p, {}); p.a`,
		`function f() { f(...Array(5e3)) } f()`,
		`let a = []; a.push(a); a.flat(Infinity)`,
		deep + `JSON.stringify(a)`,
		deep + `'' + a`,
		`JSON.parse('['.repeat(5e6))`,
		`eval('('.repeat(5e6))`,
		`new RegExp('(?:'.repeat(1e6))`,
	} {
		if _, err := evalWithin(t, time.Minute, source, newEnv()); !errors.Is(err, sandbox.ErrStack) {
			t.Errorf("%s fails with %v", source, err)
		}
	}
}

func TestScriptsWithinTheLimitsRunSideBySide(t *testing.T) {
	var all sync.WaitGroup
	for i := range 8 {
		all.Go(func() {
			source := fmt.Sprintf(`const depth = n => n && depth(n - 1) + 1;
				for (let i = 0; i < 3e4; i++) { const cycle = {text: 'x'.repeat(500)}; cycle.self = cycle }
				depth(2000) + 'x'.repeat(1e7).length + %d`, i)
			if v, err := evalWithin(t, time.Minute, source, newEnv()); err != nil ||
				v.String() != fmt.Sprint(10_002_000+i) {
				t.Errorf("got %s, %v", v, err)
			}
		})
	}
	all.Wait()
}

func TestAPanicOfTheHostReachesTheCaller(t *testing.T) {
	defer func() {
		if p := recover(); p != "abandoned" {
			t.Errorf("recovered %v", p)
		}
	}()
	_, _ = eval(`try { Math.random() } catch (e) {}`, expr.Static{Rand: func() uint64 { panic("abandoned") }})
}
