package javaser

import (
	"strconv"
	"strings"
)

// Camunda 7's FEEL is written in Scala. The lists and contexts that a decision
// leaves in variables are Scala's collections, in a wrapper for Java.

const (
	seqWrapper = "collection.convert.JavaCollectionWrappers$SeqWrapper"
	mapWrapper = "collection.convert.JavaCollectionWrappers$MapWrapper"
	// A collection is written as a proxy that has its elements, and a singleton as one that has its class.
	collectionProxy = "collection.generic.DefaultSerializationProxy"
	singletonProxy  = "runtime.ModuleSerializationProxy"
)

// scalaName returns the class of an object of Scala's library, which Camunda may have moved to a package of its own.
// For a singleton it is the class that the proxy stands for. For anything else it is "".
func scalaName(x any) string {
	o, ok := x.(*object)
	if !ok {
		return ""
	}
	name := scalaClass(o.class)
	if singleton, ok := o.fields["moduleClass"].(*class); ok && name == singletonProxy {
		return scalaClass(singleton)
	}
	return name
}

func scalaClass(c *class) string {
	if name, ok := strings.CutPrefix(strings.TrimPrefix(c.name, "camundajar.impl."), "scala."); ok {
		return name
	}
	return ""
}

// scalaField returns a field, before whose name the compiler may have put that of its class.
func scalaField(o *object, name string) (x any, found bool) {
	for _, f := range o.class.fields {
		if f.name == name || strings.HasSuffix(f.name, "$$"+name) {
			return o.fields[f.name], true
		}
	}
	return nil, false
}

// scalaItems returns the elements of the collection in a wrapper.
func scalaItems(wrapper *object) (items []any, ok bool) {
	underlying, _ := scalaField(wrapper, "underlying")
	if scalaName(underlying) != collectionProxy {
		return nil, false
	}
	items = underlying.(*object).items
	if last := len(items) - 1; last >= 0 && scalaName(items[last]) == "collection.generic.SerializeEnd$" {
		return items[:last], true
	}
	return items, true
}

// scalaEntries returns the keys and values, in turn, of the map in a wrapper.
func scalaEntries(wrapper *object) (entries []any, ok bool) {
	underlying, _ := scalaField(wrapper, "underlying")
	switch name := scalaName(underlying); {
	case name == "collection.immutable.Map$EmptyMap$":
		return nil, true
	case strings.HasPrefix(name, "collection.immutable.Map$Map"): // up to four entries are fields
		for n := 1; n <= 4; n++ {
			if key, found := scalaField(underlying.(*object), "key"+strconv.Itoa(n)); found {
				member, _ := scalaField(underlying.(*object), "value"+strconv.Itoa(n))
				entries = append(entries, key, member)
			}
		}
		return entries, len(entries) > 0
	}
	pairs, ok := scalaItems(wrapper)
	for _, pair := range pairs {
		if scalaName(pair) != "Tuple2" {
			return nil, false
		}
		entries = append(entries, pair.(*object).fields["_1"], pair.(*object).fields["_2"])
	}
	return entries, ok
}
