package feel

func defineContexts() {
	define("get value(m|context:c, key:s)", func(_ *Eval, a []Value) Value {
		v, _ := a[0].(*Context).Get(a[1].(string))
		return v
	})
	define("get value(m|context:c, keys:l)", func(ev *Eval, a []Value) Value {
		v, keys := a[0], ev.items(a[1])
		for _, key := range keys {
			c, isContext := v.(*Context)
			name, isText := key.(string)
			if !isContext || !isText {
				return nil
			}
			v, _ = c.Get(name)
		}
		return pick(len(keys) > 0, v, nil)
	})
	define("get entries(m|context:c)", func(ev *Eval, a []Value) Value {
		list := List{}
		for key, v := range a[0].(*Context).All() {
			ev.Step(4)
			list = append(list, &Context{entries: []entry{{"key", key}, {"value", v}}})
		}
		return list
	})
	define("context(entries:l)", fromEntries)
	// "put" and "put all" are the names that Camunda had before DMN gave its own.
	for _, name := range []string{"context put", "put"} {
		define(name+"(context:c, key:s, value:a)", func(ev *Eval, a []Value) Value {
			return ev.put(a[0], List{a[1]}, a[2])
		})
	}
	define("context put(context:c, keys:l, value:a)", func(ev *Eval, a []Value) Value {
		return ev.put(a[0], a[1].(List), a[2])
	})
	define("context put(context:c, key:l, value:a)", func(ev *Eval, a []Value) Value {
		if ev.Mode == Standard {
			return ev.Warn(`the parameter for a list of keys is named "keys"`)
		}
		return ev.put(a[0], a[1].(List), a[2])
	})
	define("context merge(contexts:L)", merge)
	define("put all(contexts:L)", merge)
}

func fromEntries(ev *Eval, a []Value) Value {
	c := new(Context)
	for i, item := range ev.items(a[0]) {
		pair, ok := item.(*Context)
		if !ok {
			return ev.Warn("entry %d is not a context", i+1)
		}
		key, _ := pair.Get("key")
		name, hasKey := key.(string)
		v, hasValue := pair.Get("value")
		if !hasKey || !hasValue {
			return ev.Warn(`entry %d needs a "key" that is a string, and a "value"`, i+1)
		}
		ev.scan(len(name))
		if c.Set(name, v); c.Len() <= i && ev.Mode == Standard {
			return ev.Warn("the context has two entries named %q", name)
		}
	}
	return c
}

func (ev *Eval) put(target Value, keys List, v Value) Value {
	ev.Enter()
	defer ev.Leave()
	c, ok := target.(*Context)
	if !ok && ev.Mode == Camunda {
		c, ok = new(Context), true // Camunda creates the contexts on the way
	}
	if !ok || len(keys) == 0 || KindOf(keys[0]) != KindString {
		return ev.Warn("context put needs keys that are strings and lead through contexts")
	}
	key := keys[0].(string)
	if len(keys) > 1 {
		inner, _ := c.Get(key)
		if v = ev.put(inner, keys[1:], v); v == nil {
			return nil
		}
	}
	ev.Step(c.Len() + len(key)/bytesPerStep)
	c = c.clone()
	c.Set(key, v)
	return c
}

func merge(ev *Eval, a []Value) Value {
	merged := new(Context)
	for _, item := range ev.items(a[0]) {
		c, ok := item.(*Context)
		if !ok {
			return ev.Warn("context merge cannot take a %s", KindOf(item))
		}
		for key, v := range c.All() {
			ev.Step(1 + len(key)/bytesPerStep)
			merged.Set(key, v)
		}
	}
	return merged
}
