package main

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/potok/potok/internal/spelling"
)

const variablePrefix = "POTOK_"

// tidyVariables takes off the line break with which a secret from a file ends. It also unsets the variables that are
// empty, as Compose and Helm write those that have no value.
func tidyVariables() error {
	for _, entry := range os.Environ() {
		name, given, _ := strings.Cut(entry, "=")
		if !strings.HasPrefix(name, variablePrefix) && name != "PGPASSWORD" {
			continue
		}
		var err error
		if value := strings.TrimRight(given, "\r\n"); value == "" {
			err = os.Unsetenv(name)
		} else if value != given {
			err = os.Setenv(name, value)
		}
		if err != nil {
			return fmt.Errorf("read %s: %w", name, err)
		}
	}
	return nil
}

// unknownVariables returns the POTOK_ variables that no command reads. It refuses one that looks like a slip for a
// setting which the selected command then lacks. The others may be a script's, or those of a Service in Kubernetes.
func unknownVariables(parsed *kong.Context) ([]string, error) {
	known := map[string]bool{}
	_ = kong.Visit(parsed.Model, func(node kong.Visitable, next kong.Next) error { // it only passes on our errors
		if flag, ok := node.(*kong.Flag); ok {
			for _, name := range flag.Envs {
				known[name] = true
			}
		}
		return next(nil)
	})
	settings := map[string]*kong.Flag{}
	for _, flag := range parsed.Flags() {
		for _, name := range flag.Envs {
			settings[stem(name)] = flag
		}
	}
	var unknown []string
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if !strings.HasPrefix(name, variablePrefix) || known[name] {
			continue
		}
		meant := cmp.Or(settings[stem(name)], settings[spelling.Closest(stem(name), maps.Keys(settings))],
			settings[stem(strings.TrimSuffix(name, "_FILE"))])
		if meant != nil && !isGiven(parsed, meant) {
			return nil, fmt.Errorf("there is no setting %s; did you mean %s? If it is for another program, "+
				"unset it here", name, meant.Envs[0])
		}
		unknown = append(unknown, name)
	}
	slices.Sort(unknown)
	return unknown, nil
}

// kindOfValue is an ending that other programs' variables have, or lack.
var kindOfValue = regexp.MustCompile(`_(URL|URI|DSN|DIR|PATH|ADDR|ADDRESS)$`)

func stem(variable string) string {
	return kindOfValue.ReplaceAllString(strings.TrimPrefix(variable, variablePrefix), "")
}

func isGiven(parsed *kong.Context, flag *kong.Flag) bool {
	return os.Getenv(flag.Envs[0]) != "" ||
		slices.ContainsFunc(parsed.Path, func(p *kong.Path) bool { return p.Flag == flag })
}
