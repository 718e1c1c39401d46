package native

import (
	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/auth/ldapsync"
	"github.com/potok/potok/internal/desk"
	"github.com/potok/potok/internal/desk/drafts"
	"github.com/potok/potok/internal/desk/mail"
	"github.com/potok/potok/internal/desk/notify"
	"github.com/potok/potok/internal/desk/transfer"
	"github.com/potok/potok/internal/desk/webhook"
	"github.com/potok/potok/internal/desk/webhook/inbound"
	"github.com/potok/potok/internal/engine"
	"github.com/potok/potok/internal/engine/ops"
	"github.com/potok/potok/internal/engine/query"
	"github.com/potok/potok/internal/idempotency"
	"github.com/potok/potok/internal/live"
	"github.com/potok/potok/internal/steps"
)

// Services are what the routes call. Routes use them only while they answer a
// request, so the OpenAPI document can be had without them.
type Services struct {
	Engine   *engine.Engine
	Auth     *auth.Service
	LDAP     *ldapsync.Service
	Query    *query.Service
	Ops      *ops.Service
	Live     *live.Hub
	Desk     *desk.Desk
	Notices  *notify.Service
	Mail     *mail.Service
	Drafts   *drafts.Service
	Transfer *transfer.Service
	Requests *idempotency.Store

	Steps        *steps.Service
	StepSettings *steps.Store
	Work         *desk.WorkCheck
	Webhooks     *webhook.Service
	Inbound      *inbound.Service
}
