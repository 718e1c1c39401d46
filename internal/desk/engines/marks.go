// Package engines holds what the adapters from the desk to its engines share.
package engines

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"strconv"
)

// Marks sums up facts about instances, in whatever order they come.
type Marks map[string]uint64

// Add counts a fact towards an instance's mark. With no instance it does nothing.
func (m Marks) Add(instance string, fact any) {
	if instance != "" {
		data, _ := json.Marshal(fact) // facts are plain records
		sum := sha256.Sum256(data)
		m[instance] += binary.BigEndian.Uint64(sum[:])
	}
}

// Text returns the marks as the desk takes them.
func (m Marks) Text() map[string]string {
	text := make(map[string]string, len(m))
	for instance, sum := range m {
		text[instance] = strconv.FormatUint(sum, 36)
	}
	return text
}
