package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine/store"
	"github.com/potok/potok/internal/fault"
)

// Upload is a file that variables can refer to. Camunda 8 calls it a document.
type Upload = store.Upload

const (
	maxUploadText = 255
	maxLinkLife   = 7 * 24 * time.Hour
)

// NewUpload is a file to store. All but the content is optional.
type NewUpload struct {
	ID, Name, ContentType string
	Content               []byte
	Expires               time.Time
	// Instance is the one that it belongs to.
	Instance int64
}

func (e *Engine) uploads() store.Uploads { return store.UploadsIn(e.DB) }

func digestOf(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func fitsUpload(text string) bool {
	return utf8.ValidString(text) && utf8.RuneCountInString(text) <= maxUploadText &&
		!strings.ContainsFunc(text, unicode.IsControl)
}

// AddUpload stores a file for an actor who may start instances. Its tenant is its instance's, or the only one in which
// the actor may start. Otherwise it is the actor's alone, until an instance refers to it.
func (e *Engine) AddUpload(ctx context.Context, by access.Actor, n NewUpload) (u Upload, err error) {
	if err := by.AllowSomewhere(access.Start); err != nil {
		return u, err
	}
	if !fitsUpload(n.ID) || !fitsUpload(n.Name) || !fitsUpload(n.ContentType) {
		return u, fault.New(fault.ErrInvalid,
			"a document's id, name and content type may have %d characters each, and no control character",
			maxUploadText)
	}
	u = Upload{
		ID: cmp.Or(n.ID, uuid.NewString()), ContentType: cmp.Or(n.ContentType, "application/octet-stream"),
		Digest: digestOf(n.Content), Created: core.At(e.Now()), CreatedBy: by.Name,
	}
	u.Name = cmp.Or(n.Name, u.ID)
	if !n.Expires.IsZero() {
		if u.Expires = core.At(n.Expires); u.Expires <= u.Created {
			return u, fault.New(fault.ErrInvalid, "the document would have expired already")
		}
	}
	if tenants, _ := by.Tenants(access.Start); len(tenants) == 1 {
		u.Tenant = &tenants[0]
	}
	var root int64
	if n.Instance != 0 {
		in, err := e.Instance(ctx, access.System, n.Instance)
		if err == nil && !by.Can(in.Tenant, access.Start) {
			err = fault.New(fault.ErrNotFound, "no process instance has the key %d", n.Instance)
		}
		if err != nil {
			return u, err
		}
		u.Tenant, root = &in.Tenant, in.Root
	}
	content := n.Content
	if content == nil {
		content = []byte{} // and not SQL's null
	}
	if u.Key, err = e.uploads().Add(ctx, u, content, root); err == nil && u.Key == 0 {
		err = fault.New(fault.ErrExists, "a document with the id %q exists", u.ID)
	}
	return u, err
}

func errNoUpload(id string) error {
	return fault.New(fault.ErrNotFound, "no document has the id %.255q", id)
}

// upload returns one that the actor has made, or in whose tenant they may do one of the actions.
func (e *Engine) upload(ctx context.Context, by access.Actor, id string, actions ...access.Action) (*Upload, error) {
	if err := by.AllowSomewhere(access.Start); err != nil {
		return nil, err
	}
	if !fitsUpload(id) {
		return nil, errNoUpload(id)
	}
	u, err := e.uploads().Get(ctx, id, core.At(e.Now()))
	switch {
	case err != nil:
		return nil, err
	case u == nil:
		return nil, errNoUpload(id)
	case by.Admin, u.CreatedBy == by.Name && (u.Tenant == nil || by.Can(*u.Tenant, access.Start)):
		return u, nil
	case u.Tenant == nil || !by.Member(*u.Tenant):
		return nil, errNoUpload(id)
	}
	for _, action := range actions {
		if by.Can(*u.Tenant, action) {
			return u, nil
		}
	}
	return nil, by.Allow(*u.Tenant, actions[0])
}

// readable needs the digest too, which only those have who were shown the reference.
func (e *Engine) readable(ctx context.Context, by access.Actor, id, digest string) (*Upload, error) {
	u, err := e.upload(ctx, by, id, access.ReadInstances, access.WorkJobs, access.WorkTasks)
	if err == nil && u.Digest != digest {
		return nil, fault.New(fault.ErrInvalid, "give the contentHash that is in the reference to document %q", id)
	}
	return u, err
}

// ReadUpload returns a file and its content.
func (e *Engine) ReadUpload(ctx context.Context, by access.Actor, id, digest string) (Upload, []byte, error) {
	u, err := e.readable(ctx, by, id, digest)
	if err != nil {
		return Upload{}, nil, err
	}
	content, err := e.uploads().Content(ctx, u.Key)
	if content == nil {
		return Upload{}, nil, cmp.Or(err, errNoUpload(id))
	}
	return *u, *content, nil
}

// DeleteUpload removes a file, whatever refers to it.
func (e *Engine) DeleteUpload(ctx context.Context, by access.Actor, id string) error {
	u, err := e.upload(ctx, by, id, access.SetVariables)
	if err != nil {
		return err
	}
	return e.uploads().Delete(ctx, u.Key)
}

// LinkUpload returns a token with which anybody can read a file, for a time or until the file expires.
func (e *Engine) LinkUpload(
	ctx context.Context, by access.Actor, id, digest string, life time.Duration,
) (token string, expires core.Time, err error) {
	if life <= 0 || life > maxLinkLife {
		return "", 0, fault.New(fault.ErrInvalid, "a link to a document lasts from 1 ms to 7 days")
	}
	u, err := e.readable(ctx, by, id, digest)
	if err != nil {
		return "", 0, err
	}
	token, expires = rand.Text(), core.At(e.Now().Add(life))
	if u.Expires != 0 {
		expires = min(expires, u.Expires)
	}
	return token, expires, e.uploads().Link(ctx, u.Key, digestOf([]byte(token)), expires)
}

// FollowLink is [Engine.ReadUpload] for whoever has a link's token.
func (e *Engine) FollowLink(ctx context.Context, token string) (Upload, []byte, error) {
	u, err := e.uploads().Linked(ctx, digestOf([]byte(token)), core.At(e.Now()))
	if u == nil {
		return Upload{}, nil, cmp.Or(err, fault.New(fault.ErrNotFound, "the link has expired, or its document is gone"))
	}
	return e.ReadUpload(ctx, access.System, u.ID, u.Digest)
}

// UploadsBy returns the files that were uploaded under any of a person's names.
func (e *Engine) UploadsBy(ctx context.Context, names []string) ([]Upload, error) {
	return e.uploads().By(ctx, names)
}
