package desk

import (
	"context"
	"errors"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/desk/notify"
)

// admitOutsider makes a requester of the person with a name or an address, if a mail of their own to the workspace
// would do so. It leaves anyone else as they are. Only those who work the ticket may bring someone in.
func (d *Desk) admitOutsider(ctx context.Context, actor access.Actor, t *Ticket, ws *Workspace, typed string) error {
	if !d.options.CheckPeople || !t.rights(actor).Can(t.Workspace, access.WorkTasks) {
		return nil
	}
	u, err := d.auth.Find(ctx, d.db, typed)
	if errors.Is(err, auth.ErrNoUser) {
		u.Email = typed
	} else if err != nil {
		return err
	}
	address := notify.PlainAddress(u.Email)
	if address == "" || address == ws.Mail.Address || !ws.AcceptMailFrom.Admits(address) {
		return nil
	}
	sender, err := d.auth.Sender(ctx, ws.Key, address)
	if err == nil && !sender.Disabled {
		_, err = d.auth.AdmitSender(ctx, ws.Key, auth.NewUser{Email: address})
	}
	return err
}
