package mail_test

import (
	"context"
	"fmt"
	"log/slog"
	netmail "net/mail"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/db/dbtest"
	"github.com/potok/potok/internal/desk"
	"github.com/potok/potok/internal/desk/engines/builtin"
	"github.com/potok/potok/internal/desk/mail"
	"github.com/potok/potok/internal/desk/mail/parse"
	"github.com/potok/potok/internal/desk/notify"
	"github.com/potok/potok/internal/desk/outbox"
	"github.com/potok/potok/internal/engine"
	"github.com/potok/potok/internal/secret"
	"github.com/potok/potok/internal/smtp"
	"github.com/potok/potok/internal/smtp/smtptest"
)

const ws = "it"

var root = access.Actor{Name: "root", Admin: true}

// rig is a desk that sends to a mail server of its own. It has the administrator lead, the
// agents olga and max, and the requester ann, all with addresses at its domain.
type rig struct {
	t                    *testing.T
	ctx                  context.Context
	db                   *db.DB
	auth                 *auth.Service
	desk                 *desk.Desk
	mail                 *mail.Service
	notices              *notify.Service
	server               *smtptest.Server
	domain               string
	lead, olga, max, ann access.Actor
	serial, seen         int
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newRig(t *testing.T, database *db.DB, domain string) *rig {
	r := &rig{t: t, ctx: t.Context(), db: database, domain: domain, server: smtptest.Start(t, false)}
	log := slog.New(slog.DiscardHandler)
	local := must(engine.Open(r.ctx, database, engine.Options{Logger: log}))
	t.Cleanup(func() { _ = local.Close() })
	r.auth = must(auth.Open(r.ctx, database, auth.Options{}))
	r.desk = must(desk.Open(r.ctx, database, r.auth,
		desk.Options{Log: log, CheckPeople: true, Poll: 40 * time.Millisecond,
			Outbox: outbox.Timing{Poll: 10 * time.Millisecond},
			Connect: func(c desk.EngineConnection) desk.Engine {
				return &builtin.Engine{Local: local, Tenant: c.TenantID()}
			}}))
	builtin.Watch(local, r.desk.Moved)
	r.notices = notify.New(database, notify.Options{Source: r.desk, URL: "https://desk.test",
		SMTP: must(smtp.Parse("smtp://"+r.server.Address, "potok@"+domain))})
	r.mail = must(mail.Open(r.ctx, database, mail.Options{Desk: r.desk, Auth: r.auth, From: "potok@" + domain, Log: log,
		Keys: must(secret.NewKeyring(secret.NewKey())), URL: "https://desk.test", Poll: 30 * time.Millisecond}))
	r.auth.AddHolder(r.desk)
	r.auth.AddHolder(r.notices)
	r.auth.AddHolder(r.mail)
	must(r.desk.CreateWorkspace(r.ctx, root,
		desk.NewWorkspace{Key: ws, Name: "IT", Mail: &desk.MailSettings{Address: "help@" + domain}}))
	r.lead, r.olga = r.user("lead", access.Administrator), r.user("olga", access.Agent)
	r.max, r.ann = r.user("max", access.Agent), r.user("ann", access.Requester)
	return r
}

func each(t *testing.T, test func(*testing.T, *rig)) {
	t.Parallel()
	dbtest.Each(t, func(t *testing.T, open func() *db.DB) { test(t, newRig(t, open(), "acme.example")) })
}

func (r *rig) user(name string, role access.Role) access.Actor {
	must(r.auth.CreateUser(r.ctx, root, auth.NewUser{Name: name, DisplayName: strings.ToUpper(name[:1]) + name[1:],
		Email: name + "@" + r.domain, External: true}))
	r.ok(r.auth.SetGrant(r.ctx, root, auth.Grant{Tenant: ws, User: name, Roles: []access.Role{role}}))
	return must(r.auth.Lookup(r.ctx, r.db, name))
}

func (r *rig) background(run func(context.Context)) {
	var running sync.WaitGroup
	running.Go(func() { run(r.ctx) })
	r.t.Cleanup(running.Wait)
}

func (r *rig) ok(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) equal(got any, want string) {
	r.t.Helper()
	if fmt.Sprint(got) != want {
		r.t.Errorf("got %v, want %s", got, want)
	}
}

func (r *rig) contains(got any, wanted ...string) {
	r.t.Helper()
	for _, want := range wanted {
		if text, absent := strings.CutPrefix(want, "!"); strings.Contains(fmt.Sprint(got), text) == absent {
			r.t.Errorf("got %v, want it to have %q", got, want)
		}
	}
}

func (r *rig) until(what string, holds func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("waited in vain until %s", what)
		}
	}
}

func (r *rig) configure(senders desk.MailSenders, settings desk.MailSettings) {
	settings.Address = "help@" + r.domain
	must(r.desk.UpdateWorkspace(r.ctx, r.lead, ws, desk.WorkspaceChange{AcceptMailFrom: &senders, Mail: &settings}))
}

// write returns a mail. A sender without a domain is at the rig's.
func (r *rig) write(from, subject, body string, fields ...string) string {
	if !strings.Contains(from, "@") {
		from += "@" + r.domain
	}
	r.serial++
	fields = append(fields, "From: "+from, "To: help@"+r.domain, "Subject: "+subject,
		fmt.Sprintf("Message-ID: <m%d@client.example>", r.serial), "", body)
	return strings.ReplaceAll(strings.Join(fields, "\n"), "\n", "\r\n")
}

// post hands a mail over, and returns its outcome with the ticket's number or the reason.
func (r *rig) post(raw string) string {
	r.t.Helper()
	result, err := r.mail.Take(r.ctx, r.lead, ws, strings.NewReader(raw))
	r.ok(err)
	return describe(result)
}

func describe(result mail.MailResult) string {
	if result.Ticket == nil {
		return strings.TrimSpace(fmt.Sprint(result.Outcome, " ", result.Reason))
	}
	return fmt.Sprint(result.Outcome, " ", result.Number)
}

func (r *rig) send(from, subject, body string, fields ...string) string {
	r.t.Helper()
	return r.post(r.write(from, subject, body, fields...))
}

// outgoing is a mail that the desk has sent.
type outgoing struct {
	*parse.Mail
	raw string
}

// replyField is what a mail program puts in a reply.
func (m outgoing) replyField() string {
	header := must(netmail.ReadMessage(strings.NewReader(m.raw))).Header
	return "References: " + header.Get("References") + " " + m.ID
}

// sent lets every notice go, and returns the new mails by the local part of their address.
func (r *rig) sent() map[string][]outgoing {
	r.t.Helper()
	r.ok(r.notices.Deliver(r.ctx, time.Now().Add(11*time.Second)))
	all, received := map[string][]outgoing{}, r.server.Received()
	for _, m := range received[r.seen:] {
		name, _, _ := strings.Cut(m.To[0], "@")
		all[name] = append(all[name], outgoing{must(parse.Read(strings.NewReader(m.Data))), m.Data})
	}
	r.seen = len(received)
	return all
}

func (r *rig) only(mails []outgoing) outgoing {
	r.t.Helper()
	if len(mails) != 1 {
		r.t.Fatalf("there are %d mails, want one", len(mails))
	}
	return mails[0]
}

func (r *rig) ticket(number string) *desk.Ticket { return must(r.desk.Ticket(r.ctx, root, ws, number)) }

func (r *rig) tickets() int64 { return must(r.desk.CountTickets(r.ctx, root, ws, desk.TicketFilter{})) }

func (r *rig) comment(by access.Actor, number, text string, internal bool) {
	must(r.desk.Comment(r.ctx, by, ws, number, desk.NewTicketComment{Text: text, Internal: internal}))
}

func (r *rig) resolve(number string) {
	must(r.desk.UpdateTicket(r.ctx, r.olga, ws, number, desk.TicketChange{State: new(desk.StateResolved)}))
}

// last returns a ticket's last entry of a kind, as the reader sees it.
func (r *rig) last(reader access.Actor, number, kind string) desk.TicketEvent {
	entries := must(r.desk.Timeline(r.ctx, reader, ws, number, kind, auth.Page[int64]{Limit: 1000}))
	r.ok(r.mail.Describe(r.ctx, reader, ws, number, entries))
	if len(entries) == 0 {
		return desk.TicketEvent{}
	}
	return entries[len(entries)-1]
}

// outcomes lists what became of a user's notices, oldest first.
func (r *rig) outcomes(user string) (all []string) {
	for _, d := range must(r.notices.Deliveries(r.ctx, r.lead, ws, notify.DeliveryFilter{},
		auth.Page[int64]{Limit: 1000})) {
		if d.Recipient == user {
			all = append([]string{strings.TrimSpace(fmt.Sprint(d.Kind, " ", d.Outcome, " ", d.Reason))}, all...)
		}
	}
	return all
}

func (r *rig) aside() []mail.AsideMail {
	return must(r.mail.SetAside(r.ctx, r.lead, ws, auth.Page[int64]{Limit: 100}))
}

func (r *rig) release() string {
	return describe(must(r.mail.ReleaseMail(r.ctx, r.lead, ws, r.aside()[0].ID)))
}

// drive gives the workspace a process of one task.
func (r *rig) drive(extensions string) {
	must(r.desk.Deploy(r.ctx, root, ws,
		[]desk.File{{Name: "p.bpmn", Data: []byte(`<definitions targetNamespace="urn:test"
		xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" xmlns:z="http://camunda.org/schema/zeebe/1.0">
		<process id="p" isExecutable="true"><startEvent id="a"/><endEvent id="c"/>
		<userTask id="b" name="Triage"><extensionElements><z:userTask/>` + extensions + `</extensionElements></userTask>
		<sequenceFlow id="f" sourceRef="a" targetRef="b"/><sequenceFlow id="g" sourceRef="b" targetRef="c"/></process></definitions>`)}}))
	must(r.desk.UpdateWorkspace(r.ctx, root, ws, desk.WorkspaceChange{ProcessKey: new("p")}))
	r.background(r.desk.Run)
}

func (r *rig) task(number string) (task desk.InboxTask) {
	r.until("the ticket has a task", func() bool {
		for _, task = range must(r.desk.Tasks(r.ctx, root, ws, number)) {
			return true
		}
		return false
	})
	return task
}
