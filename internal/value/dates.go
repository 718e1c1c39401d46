package value

import (
	"encoding/json"
	"slices"
)

// datePaths is the entry of Info that says where a list or a map holds dates, which JSON writes as text.
const datePaths = "dates"

// Each stands in a path for every item of a list, or every member of a map.
const Each = "*"

// WithDates returns v with dates at the paths. The empty path is v itself.
func (v Value) WithDates(paths [][]string) Value {
	_, isText := v.AsText()
	switch {
	case isText && slices.ContainsFunc(paths, func(path []string) bool { return len(path) == 0 }):
		v.Type = Date
	case len(paths) > 0 && !isText && !v.IsNull():
		encoded, _ := json.Marshal(paths) // text always encodes
		v.Info = map[string]string{datePaths: string(encoded)}
	}
	return v
}

// Dates returns the paths at which a list or a map holds dates.
func (v Value) Dates() (paths [][]string) {
	if encoded := v.Info[datePaths]; encoded != "" {
		_ = json.Unmarshal([]byte(encoded), &paths) // WithDates wrote it
	}
	return paths
}

// Below returns the rest of those paths that lead through a member or, with [Each], an item.
func Below(paths [][]string, name string) (below [][]string) {
	for _, path := range paths {
		if len(path) > 0 && (path[0] == name || path[0] == Each) {
			below = append(below, path[1:])
		}
	}
	return below
}
