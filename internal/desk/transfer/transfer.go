// Package transfer brings tickets and users in from files, and exports or erases what is held about a person.
package transfer

import (
	"errors"
	"io"
	"os"

	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/desk"
	"github.com/potok/potok/internal/desk/mail"
	"github.com/potok/potok/internal/desk/notify"
	"github.com/potok/potok/internal/engine"
	"github.com/potok/potok/internal/fault"
)

// Limits on an import.
const (
	maxFileBytes = 2 << 30
	maxRows      = 5_000_000
	maxUserRows  = 200_000
)

// Service has no state of its own. A method that takes an actor checks that actor's rights.
type Service struct {
	Desk    *desk.Desk
	Auth    *auth.Service
	Mail    *mail.Service
	Notices *notify.Service
	Engine  *engine.Engine
}

func invalid(format string, args ...any) error { return fault.New(fault.ErrInvalid, format, args...) }

// spool keeps an upload in a temporary file, since an import reads it twice: to check it, and to store it.
func spool(upload io.Reader) (content *io.SectionReader, discard func(), err error) {
	file, err := os.CreateTemp("", "potok-import-*")
	if err != nil {
		return nil, nil, err
	}
	_ = os.Remove(file.Name()) // so that a crash leaves nothing behind; Windows does it only after Close
	discard = func() { _, _ = file.Close(), os.Remove(file.Name()) }
	size, err := io.Copy(file, io.LimitReader(upload, maxFileBytes+1))
	if size > maxFileBytes {
		err = errors.Join(err,
			fault.New(fault.ErrTooLarge, "the file is larger than %d MiB; split it", maxFileBytes>>20))
	}
	if err != nil {
		discard()
		return nil, nil, err
	}
	return io.NewSectionReader(file, 0, size), discard, nil
}
