package auth

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"fmt"
	"strings"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"golang.org/x/crypto/argon2"
	"golang.org/x/text/unicode/norm"

	"github.com/potok/potok/internal/fault"
)

// Bounds on a password, in characters.
const (
	MinPassword = 8
	MaxPassword = 256
)

// At most hashSlots passwords are hashed at once, with hashQueue more waiting.
const (
	hashSlots = 2
	hashQueue = 256
)

// A stored hash names its own cost, so the cost can rise later.
const (
	hashFormat = "argon2id %d %d %x %x"
	hashPasses = 2
	hashKiB    = 19 << 10
)

// NewPassword returns a random password.
func NewPassword() string { return strings.ToLower(rand.Text()) }

func checkPassword(password string) error {
	if n := utf8.RuneCountInString(password); n < MinPassword || n > MaxPassword {
		return fault.New(fault.ErrInvalid, "a password has %d to %d characters; this one has %d", MinPassword,
			MaxPassword, n)
	}
	if strings.HasPrefix(password, keyPrefix) {
		return fault.New(fault.ErrInvalid, "a password may not start with %q, which marks an API key", keyPrefix)
	}
	return nil
}

// derive normalises the password first: keyboards differ in how they write é or й.
func derive(password string, salt []byte, passes, kib uint32) []byte {
	return argon2.IDKey(norm.NFKC.Bytes([]byte(password)), salt, passes, kib, 1, 32)
}

func hashPassword(password string) string {
	salt := []byte(rand.Text())
	return fmt.Sprintf(hashFormat, hashPasses, hashKiB, salt, derive(password, salt, hashPasses, hashKiB))
}

// passwordMatches takes as long without a stored hash as with one, so the time
// of a refusal does not tell which users exist.
func passwordMatches(stored, password string) bool {
	var passes, kib uint32
	var salt, want []byte
	if _, err := fmt.Sscanf(stored, hashFormat, &passes, &kib, &salt, &want); err != nil {
		hashPassword(password)
		return false
	}
	return subtle.ConstantTimeCompare(derive(password, salt, passes, kib), want) == 1
}

// digest is the stored form of a random secret, which needs no slow hash.
func digest(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// hasher bounds the memory and processor time that password hashes take.
type hasher struct {
	slots   chan struct{}
	waiting atomic.Int32
}

func (h *hasher) do(ctx context.Context, work func()) error {
	defer h.waiting.Add(-1)
	if h.waiting.Add(1) > hashSlots+hashQueue {
		return &Throttled{fault.Errorf("too many passwords are waiting to be checked"), time.Second}
	}
	select {
	case h.slots <- struct{}{}:
		defer func() { <-h.slots }()
		work()
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
