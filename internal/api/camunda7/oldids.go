package camunda7

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"

	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/potok/potok/internal/engine"
	"github.com/potok/potok/internal/value"
)

// What has been imported from Camunda goes on under the ids that it had there. They are exchanged for keys as a
// request comes in, and back as its reply goes out, so no route knows of them.

// idName matches the parameters and fields that hold the id of a record, or a list of such.
var idName = regexp.MustCompile(`^(id|ids|idIn|configuration|superProcessInstance|subProcessInstance)$|` +
	`(?i:instance|execution|task|job|definition|deployment|incident|resource)Ids?(In|NotIn)?$`)

// ofPeople matches the routes whose ids are names.
var ofPeople = regexp.MustCompile(`/(user|group|tenant|identity|authorization)(/|$)`)

// imports remembers for a moment what [engine.Engine.HasOldIDs] said.
type imports struct{ latest atomic.Pointer[importsSeen] }

type importsSeen struct {
	at      time.Time
	any     bool
	numbers int64
}

// see asks anew at most once a second, unless a request has an id that can only be an old one.
func (i *imports) see(ctx context.Context, e *engine.Engine, doubted bool) (*importsSeen, error) {
	seen := i.latest.Load()
	if seen != nil && time.Since(seen.at) < time.Second && (seen.any || !doubted) {
		return seen, nil
	}
	exist, numbers, err := e.HasOldIDs(ctx)
	seen = &importsSeen{time.Now(), exist, numbers}
	if err == nil {
		i.latest.Store(seen)
	}
	return seen, err
}

// mayBeOld reports whether an id is anything but one of Potok's own.
func (s *importsSeen) mayBeOld(id string) bool {
	return id != "" && len(id) <= 255 && parseDefinition(id) < max(s.numbers, 1)
}

// hasUUID reports whether text may hold an id of Camunda's usual generator.
func hasUUID(text string) bool { return strings.Count(text, "-") >= 4 && uuidPart.MatchString(text) }

var uuidPart = regexp.MustCompile(`-[0-9a-f]{4}-[0-9a-f]{4}-`)

// keysFor returns what to put in place of those ids that are old ones.
func (c *call) keysFor(seen *importsSeen, ids []string) (map[string]string, error) {
	ids = slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return !seen.mayBeOld(id) })
	if len(ids) == 0 {
		return nil, nil
	}
	keys, err := c.Engine.KeysOfOldIDs(c.ctx, ids)
	replacements := make(map[string]string, len(keys))
	for old, key := range keys {
		replacements[old] = id(key).String()
	}
	return replacements, err
}

// answer calls a handler, for which old ids are keys.
func (c *call) answer(h handler) (any, error) {
	if err := c.takeOldIDs(); err != nil {
		return nil, err
	}
	reply, err := h(c)
	if err != nil {
		return nil, err
	}
	return c.showOldIDs(reply)
}

// takeOldIDs exchanges those in the path and the query.
func (c *call) takeOldIDs() error {
	seen, err := c.imports.see(c.ctx, c.Engine, hasUUID(c.r.URL.Path) || hasUUID(c.r.URL.RawQuery))
	if err != nil || !seen.any || ofPeople.MatchString(c.r.Pattern) {
		return err
	}
	inPath, query := []string{"id", "comment", "attachment", "resource"}, c.r.URL.Query()
	ids := mapped(inPath, c.r.PathValue)
	for name, values := range query {
		if idName.MatchString(name) {
			ids = append(ids, strings.Split(strings.Join(values, ","), ",")...)
		}
	}
	keys, err := c.keysFor(seen, ids)
	if len(keys) == 0 {
		return err
	}
	exchange := func(id string) string { return cmp.Or(keys[id], id) }
	for _, name := range inPath {
		c.r.SetPathValue(name, exchange(c.r.PathValue(name)))
	}
	for name, values := range query {
		for i := range values {
			if idName.MatchString(name) {
				values[i] = strings.Join(mapped(strings.Split(values[i], ","), exchange), ",")
			}
		}
	}
	c.r.URL.RawQuery = query.Encode()
	return err
}

// takeOldIDsIn exchanges those in a JSON body, and leaves all else as it is written.
func (c *call) takeOldIDsIn(body []byte) ([]byte, error) {
	seen, err := c.imports.see(c.ctx, c.Engine, false)
	if err != nil || !seen.any || ofPeople.MatchString(c.r.Pattern) {
		return body, err
	}
	places := idsIn(body)
	keys, err := c.keysFor(seen, mapped(places, func(p idPlace) string { return p.id }))
	if len(keys) == 0 {
		return body, err
	}
	var out []byte
	from := 0
	for _, p := range places {
		if key := keys[p.id]; key != "" {
			out, from = append(append(out, body[from:p.from]...), value.Text(key).JSON...), p.to
		}
	}
	return append(out, body[from:]...), err
}

// idPlace is a JSON string that holds an id.
type idPlace struct {
	id       string
	from, to int
}

// idsIn finds the ids in a body, as far as it is JSON. What is under "value" is a user's.
func idsIn(body []byte) (places []idPlace) {
	decoder := json.NewDecoder(bytes.NewReader(body))
	var scan func(name string, depth int) error
	scan = func(name string, depth int) error {
		if name == "value" || depth > 20 {
			return decoder.Decode(new(json.RawMessage))
		}
		from := int(decoder.InputOffset())
		token, err := decoder.Token()
		if text, ok := token.(string); ok && idName.MatchString(name) {
			places = append(places, idPlace{text, from + bytes.IndexByte(body[from:], '"'), int(decoder.InputOffset())})
		}
		if _, opens := token.(json.Delim); !opens {
			return err
		}
		for err == nil && decoder.More() {
			member := json.Token(name)
			if token == json.Delim('{') {
				member, err = decoder.Token()
			}
			if text, ok := member.(string); ok {
				err = scan(text, depth+1)
			}
		}
		if err == nil {
			_, err = decoder.Token()
		}
		return err
	}
	_ = scan("", 0) // the route says what is wrong with the body
	return places
}

// showOldIDs returns a reply in which imported records have their old ids.
func (c *call) showOldIDs(reply any) (any, error) {
	seen := c.imports.latest.Load()
	if seen == nil || !seen.any || ofPeople.MatchString(c.r.Pattern) {
		return reply, nil
	}
	list, streamed := reply.(rows)
	if !streamed {
		return c.withOldIDs(seen, reply)
	}
	return rows(func(yield func(object) error) error {
		var page []object
		flush := func() error {
			shown, err := c.withOldIDs(seen, page)
			for _, o := range shown.([]object) {
				if err == nil {
					err = yield(o)
				}
			}
			page = nil
			return err
		}
		err := list(func(o object) error {
			if page = append(page, o); len(page) < 200 {
				return nil
			}
			return flush()
		})
		if err != nil {
			return err
		}
		return flush()
	}), nil
}

func (c *call) withOldIDs(seen *importsSeen, reply any) (any, error) {
	var keys []int64
	mapIDs("", reply, func(key int64) string {
		keys = append(keys, key)
		return ""
	})
	if len(keys) == 0 {
		return reply, nil
	}
	old, err := c.Engine.OldIDsOf(c.ctx, keys)
	return mapIDs("", reply, func(key int64) string {
		if seen.mayBeOld(old[key]) { // else it would not be taken back
			return old[key]
		}
		return ""
	}), err
}

// shownID returns the id of a record for a place where [call.showOldIDs] does not look, such as in a variable.
func (c *call) shownID(key int64) (string, error) {
	if seen := c.imports.latest.Load(); key != 0 && seen != nil && seen.any {
		old, err := c.Engine.OldIDsOf(c.ctx, []int64{key})
		if err != nil || seen.mayBeOld(old[key]) {
			return old[key], err
		}
	}
	return id(key).String(), nil
}

// mapIDs returns a copy of a part of a reply, in which each id that show gives a text for is replaced.
func mapIDs(name string, v any, show func(key int64) string) any {
	key := int64(noKey)
	switch v := v.(type) {
	case object:
		return object(mapped(v, func(f field) field { return field{f.name, mapIDs(f.name, f.value, show)} }))
	case []object:
		return mapped(v, func(o object) object { return mapIDs("", o, show).(object) })
	case []id:
		return mapped(v, func(key id) string { return cmp.Or(show(int64(key)), key.String()) })
	case id:
		key = int64(v)
	case optional:
		if name != "configuration" { // that of an incident of a user's own type is any text
			key = keyNamed(name, string(v))
		}
	case string:
		key = keyNamed(name, v)
	}
	if key > 0 {
		if old := show(key); old != "" {
			return old
		}
	}
	return v
}

// keyNamed returns the key in a field whose text is a key or "key:version:number", or else noKey.
func keyNamed(name, text string) int64 {
	if strings.Count(text, ":") == 1 { // a job definition, or a caller's copy of an incident
		return noKey
	}
	if key := parseDefinition(text); key > 0 && (idName.MatchString(name) || name == "activityId") {
		return key
	}
	return noKey
}

// OldIDs returns a function that replaces each id of an imported record by its old one.
func OldIDs(e *engine.Engine) func(context.Context, []*string) error {
	var known imports
	return func(ctx context.Context, ids []*string) error {
		seen, err := known.see(ctx, e, false)
		if err != nil || !seen.any {
			return err
		}
		old, err := e.OldIDsOf(ctx, mapped(ids, func(id *string) int64 { return parseDefinition(*id) }))
		for _, id := range ids {
			if shown := old[parseDefinition(*id)]; seen.mayBeOld(shown) {
				*id = shown
			}
		}
		return err
	}
}
