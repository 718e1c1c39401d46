// Package scenario plays scenario files: commands to an engine on a virtual
// clock, with what each should cause. `potok run` and the engine's own tests
// share the format, which docs/scenarios.md describes.
package scenario

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/potok/potok/internal/value"
)

// MaxScript is the limit on a scenario file, in bytes.
const MaxScript = 16 << 20

// Script is a parsed scenario file.
type Script struct {
	Name     string
	Commands []Command
}

// Command is one line of a script, with the trace that follows its "----".
type Command struct {
	Line    int
	Text    string
	Refused bool // the line begins with "!"
	Verb    string
	Args    []string
	Options map[string]string // --name=value
	Vars    value.Vars        // name=value
	// Trace is what the command must cause, if Traced.
	Traced bool
	Trace  []string
}

// Parse reads a script. Its errors name the line.
func Parse(name string, data []byte) (*Script, error) {
	if len(data) > MaxScript {
		return nil, fmt.Errorf("%s: the scenario is larger than the limit of %d MiB", name, MaxScript>>20)
	}
	script, inTrace := &Script{Name: name}, false
	for i, line := range strings.Split(strings.TrimPrefix(string(data), "\uFEFF"), "\n") {
		line = strings.TrimSpace(line)
		last := len(script.Commands) - 1
		switch {
		case line == "":
			inTrace = false
		case line[0] == '#':
		case inTrace:
			script.Commands[last].Trace = append(script.Commands[last].Trace, line)
		case line == "----" && last >= 0:
			script.Commands[last].Traced, inTrace = true, true
		default:
			c, err := parseCommand(line)
			if err != nil {
				return nil, fmt.Errorf("%s:%d: %w", name, i+1, err)
			}
			c.Line = i + 1
			script.Commands = append(script.Commands, c)
		}
	}
	return script, nil
}

var assignment = regexp.MustCompile(`^([^\s="]+)=`)

func parseCommand(line string) (Command, error) {
	c := Command{Text: line, Options: map[string]string{}, Vars: value.Vars{}}
	line, c.Refused = strings.CutPrefix(line, "!")
	for line = strings.TrimSpace(line); line != ""; line = strings.TrimSpace(line) {
		name := ""
		if m := assignment.FindStringSubmatch(line); m != nil {
			name, line = m[1], line[len(m[0]):]
		}
		word, err := nextWord(line)
		if err != nil {
			return c, err
		}
		line = line[len(word):]
		text := word
		if strings.HasPrefix(word, `"`) {
			text = ParseValue(word).String()
		}
		switch option, isOption := strings.CutPrefix(name, "--"); {
		case isOption:
			c.Options[option] = text
		case name != "":
			c.Vars[name] = ParseValue(word)
		case c.Verb == "":
			c.Verb = text
		default:
			c.Args = append(c.Args, text)
		}
	}
	v, ok := verbs[c.Verb]
	if !ok {
		return c, fmt.Errorf("%q is not a command; the commands are %s", c.Verb, verbNames())
	}
	if len(c.Args) < v.args {
		return c, fmt.Errorf("write: %s %s", c.Verb, v.usage)
	}
	for option := range c.Options {
		if !strings.Contains(v.usage, "--"+option+"=") && option != "user" {
			return c, fmt.Errorf("%s has no option --%s; write: %s %s", c.Verb, option, c.Verb, v.usage)
		}
	}
	return c, nil
}

// nextWord returns the JSON text, list or object that s begins with, or else s
// up to its first space.
func nextWord(s string) (string, error) {
	if s == "" || !strings.ContainsAny(s[:1], `"[{`) {
		if i := strings.IndexAny(s, " \t"); i >= 0 {
			return s[:i], nil
		}
		return s, nil
	}
	var raw json.RawMessage
	if err := json.NewDecoder(strings.NewReader(s)).Decode(&raw); err != nil {
		return "", fmt.Errorf("%.40s is not valid JSON: %w", s, err)
	}
	return string(raw), nil
}

// ParseValue reads s as JSON if it is that, and otherwise as text.
func ParseValue(s string) value.Value {
	var v value.Value
	if json.Unmarshal([]byte(s), &v) != nil {
		return value.Text(s)
	}
	return v
}

// Quote writes s as one word of a script or a trace.
func Quote(s string) string {
	if s == "" || strings.ContainsAny(s, ` ="[{#!`) || strconv.Quote(s) != `"`+s+`"` {
		return string(value.Text(s).JSON)
	}
	return s
}
