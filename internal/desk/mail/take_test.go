package mail_test

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/db/sqlitedb"
	"github.com/potok/potok/internal/desk"
	"github.com/potok/potok/internal/desk/mail"
	"github.com/potok/potok/internal/desk/notify"
	"github.com/potok/potok/internal/fault"
)

var anyone = desk.MailSenders{Anyone: true}

func TestAMailOpensATicketAndTheAnswersThread(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		first := r.write("Ann <ANN@acme.example>", "Printer", "It is jammed.")
		r.equal(r.post(first), "ticket 1")
		ticket := r.ticket("1")
		r.equal(ticket.Title+"|"+ticket.Description+"|"+ticket.Requester, "Printer|It is jammed.|ann")
		receipt := r.only(r.sent()["ann"])
		r.contains(receipt.raw, "Subject: Re: Printer", "In-Reply-To: <m1@client.example>",
			"Auto-Submitted: auto-replied", "<help@acme.example>")

		r.equal(r.post("Received: by another route\r\n"+first), "duplicate 1")
		r.equal(len(r.sent()), "0")
		r.equal(r.post(strings.Replace(first, "jammed", "on fire", 1)), "ticket 2") // a scanner that repeats its ids

		// A relay has replaced the Message-ID, and the customer the subject.
		relayed := strings.TrimSuffix(receipt.replyField(), receipt.ID) + "<other@relay.example>"
		r.equal(r.send("ann", "Something else", "Still.\n\nOn Monday IT wrote:\n> Received.", relayed), "comment 1")
		entry := r.last(r.olga, "1", "comment")
		r.equal(fmt.Sprint(entry.Actor, entry.Text, entry.Mail.Quote, entry.Mail.Verified),
			"annStill.On Monday IT wrote:\n> Received.true")
		r.contains(string(must(io.ReadAll(must(r.mail.Original(r.ctx, r.olga, ws, "1", entry.ID))))), "> Received.",
			"Subject: Something else")
		r.equal(r.send("ann", "Addition", "Room 3.", "In-Reply-To: <m1@client.example>"), "comment 2")
		r.equal(r.send("ann", "RE: Re: Printer", "With no header at all."), "comment 2")
	})
}

func TestCopiesThatRaceCountOnce(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.configure(anyone, desk.MailSettings{})
		raw, outcomes := r.write("new@far.example", "Hello", "x"), make([]string, 6)
		var racing sync.WaitGroup
		for i := range outcomes {
			racing.Go(func() { outcomes[i] = r.post(raw) })
		}
		racing.Wait()
		slices.Sort(outcomes)
		r.equal(slices.Compact(outcomes), "[duplicate 1 ticket 1]")
		r.equal(r.outcomes("new@far.example"), "[received queued]")
		_, err := r.mail.Take(r.ctx, r.lead, ws,
			io.MultiReader(strings.NewReader(r.write("ann", "Half", "x")), iotest.ErrReader(io.ErrUnexpectedEOF)))
		r.equal(fmt.Sprint(errors.Is(err, fault.ErrInvalid), r.tickets()), "true 1")
	})
}

func TestAReplyFiresRulesAsAnyComment(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.equal(r.send("ann", "Printer", "x"), "ticket 1")
		receipt := r.only(r.sent()["ann"])
		must(r.desk.PutRule(r.ctx, r.lead, ws,
			desk.Rule{Name: "r", Event: "commented", Condition: `=comment.author = "ann"`,
				Actions: []desk.RuleAction{{Kind: "set", Field: "ticket.title", Value: "=comment.text"}}}))
		r.equal(r.send("ann", "Re: Printer", "Away", receipt.replyField(), "Auto-Submitted: auto-replied"), "comment 1")
		r.equal(r.ticket("1").Title, "Printer")
		r.equal(r.send("ann", "Re: Printer", "Scanner", receipt.replyField()), "comment 1")
		r.equal(r.ticket("1").Title, "Scanner")
	})
}

func TestWhoseMailIsTaken(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.equal(r.send("Иван <ivan@far.example>", "Не работает почта", "Помогите"), "set-aside stranger")
		r.contains(r.only(r.sent()["lead"]).Text, "ivan@far.example")
		r.equal(r.release(), "ticket 1")
		r.equal(len(r.aside()), "0")
		ivan := must(auth.ReadUser(r.ctx, r.db, r.ticket("1").Requester))
		r.equal(fmt.Sprintln(ivan.Name, ivan.DisplayName, ivan.HasPassword), "ivan@far.example Иван false\n")
		r.contains(r.only(r.sent()["ivan"]).Text, "Мы получили вашу заявку", "!https://")

		r.configure(desk.MailSenders{Domains: []string{"partner.example"}}, desk.MailSettings{})
		r.equal(r.send("bob@partner.example", "", "No subject here\nat all"), "ticket 2")
		r.equal(r.ticket("2").Title, "No subject here")
		r.equal(r.send("eve@notpartner.example", "Hi", "x"), "set-aside stranger")
		r.equal(r.send("ann", strings.Repeat("long ", 200), strings.Repeat("я", 70_000)), "ticket 3")
		must(r.auth.UpdateUser(r.ctx, root, "ann",
			auth.UserChange{UserAttributes: auth.UserAttributes{Disabled: new(true)}}))
		r.equal(r.send("ann", "Hi", "x"), "set-aside disabled")
		r.equal(r.post("Subject: Nobody's\r\n\r\nx"), "set-aside no-sender")
		r.equal(r.release(), "ticket 4")
		r.equal(r.ticket("4").Requester, "lead")
		r.equal(r.post("\x00\x01 this is no mail"), "set-aside unreadable")
	})
}

func TestAutomaticMailGetsNoAnswerAndChangesNothing(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.equal(r.send("ann", "Printer", "x"), "ticket 1")
		r.resolve("1")
		closing := r.only(r.sent()["ann"])
		for _, marker := range []string{"Auto-Submitted: auto-replied", "X-Autoreply: yes", "Precedence: bulk",
			"Return-Path: <>"} {
			r.equal(r.send("ann", "Away", "Until May.", marker), "set-aside automatic")
			r.equal(r.send("ann", "Away", "Until May.", marker, closing.replyField()), "comment 1")
		}
		r.equal(fmt.Sprint(r.ticket("1").State, r.ticket("1").Replied.IsZero(), len(r.sent())), "resolvedtrue 0")
		r.equal(r.release(), "ticket 2")
		r.configure(desk.MailSenders{}, desk.MailSettings{AllowedSenders: []string{"@Monitor.example"}})
		r.equal(r.send("alerts@monitor.example", "Disk full", "x", "Auto-Submitted: auto-generated"), "ticket 3")
		r.equal(r.send("ann", "By hand", "x", "Auto-Submitted: no"), "ticket 4")
		mails := r.sent()
		r.contains(r.only(mails["ann"]).Subject, "By hand")
		r.equal(r.outcomes("alerts@monitor.example"), "[received skipped automatic]")
		r.equal(r.post(closing.raw), "set-aside loop")
	})
}

func TestTwoDesksFallSilent(t *testing.T) {
	t.Parallel()
	for name, strip := range map[string][]string{
		"with markers":    nil,
		"without markers": {"Auto-Submitted", "X-Auto-Response-Suppress"},
		"without markers or threads": {"Auto-Submitted", "X-Auto-Response-Suppress", "References", "In-Reply-To",
			"Subject"},
	} {
		t.Run(name, func(t *testing.T) {
			var desks []*rig
			for _, domain := range []string{"a.example", "b.example"} {
				database := must(sqlitedb.Open(t.Context(), t.TempDir()+"/db", sqlitedb.Options{}))
				t.Cleanup(func() { _ = database.Close() })
				desks = append(desks, newRig(t, database, domain))
				desks[len(desks)-1].configure(anyone, desk.MailSettings{})
			}
			desks[0].send("potok@b.example", "Hello", "x")
			for round := 0; ; round++ {
				mails := desks[round%2].sent()["potok"]
				if len(mails) == 0 {
					if round == 0 || strip == nil && round > 1 {
						t.Errorf("silent after %d mails", round)
					}
					return
				}
				if round > 12 {
					t.Fatal("they go on")
				}
				for _, m := range mails {
					for _, field := range strip {
						m.raw = strings.Replace("\n"+m.raw, "\n"+field+":", "\nX-Was:", 1)[1:]
					}
					desks[1-round%2].post(m.raw)
				}
			}
		})
	}
}

func bounceOf(m outgoing, action, status string) string {
	header, _, _ := strings.Cut(m.raw, "\n\n")
	return "From: MAILER-DAEMON@mx.example\nSubject: Undelivered\nContent-Type: multipart/report; " +
		"report-type=delivery-status; boundary=b\n\n" +
		"--b\n\nSorry.\n--b\nContent-Type: message/delivery-status\n\nReporting-MTA: dns; " +
		"mx.example\n\nFinal-Recipient: rfc822; max@acme.example\nAction: " +
		action + "\nStatus: " + status + "\nDiagnostic-Code: smtp; " + status +
		" as\n it says\n--b\nContent-Type: text/rfc822-headers\n\n" + header + "\n--b--\n"
}

func TestABounceShowsOnItsTicketAndStopsFurtherMail(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.configure(anyone, desk.MailSettings{})
		r.send("ann", "Printer", "x")
		receipt := r.only(r.sent()["ann"])
		r.equal(r.post(bounceOf(receipt, "delayed", "4.4.1")), "set-aside bounce")
		r.equal(r.post(bounceOf(receipt, "failed", "5.2.2")), "comment 1")
		r.comment(r.olga, "1", "A full mailbox may empty.", false)
		r.equal(r.post(bounceOf(r.only(r.sent()["ann"]), "failed", "5.1.1")), "comment 1")
		r.equal(r.last(r.olga, "1", "not-delivered").Text, "ann@acme.example: 5.1.1 as it says")
		r.comment(r.olga, "1", "Hello @max?", false)
		mails := r.sent()
		// the report's word on max counts for nothing
		r.equal(fmt.Sprint(len(mails), len(mails["max"]), r.tickets()), "1 1 1")
		r.equal(r.outcomes("ann"), "[received bounced answered bounced answered skipped blocked]")
		r.equal(r.post(bounceOf(outgoing{raw: "Message-ID: <unknown@x>"}, "failed", "5.1.1")), "set-aside bounce")

		for _, d := range must(r.notices.Deliveries(r.ctx, r.olga, ws,
			notify.DeliveryFilter{Ticket: "1", Outcome: "skipped"}, auth.Page[int64]{Limit: 1})) {
			r.ok(r.notices.Retry(r.ctx, r.olga, ws, d.ID))
		}
		r.contains(r.only(r.sent()["ann"]).Text, "Hello")
	})
}

func TestALateReplyOpensALinkedTicket(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.drive("")
		r.send("ann", "Printer", "x")
		finish := func() {
			r.ok(r.desk.Complete(r.ctx, r.olga, r.task("1").ID, nil))
			r.until("it is closed", func() bool { return r.ticket("1").State == desk.StateResolved })
		}
		finish()
		first, closing := r.ticket("1").ProcessInstanceID, r.sent()["ann"][0]
		r.equal(r.send("ann", "Re: Printer", "Again.", closing.replyField()), "comment 1")
		r.equal(r.ticket("1").State, "open")
		finish()
		r.contains(r.ticket("1").ProcessInstanceID, "!"+first)
		r.configure(desk.MailSenders{}, desk.MailSettings{ReopenDays: new(0)})
		r.equal(r.send("ann", "Re: [#1] Printer", "Now the mouse.", closing.replyField()), "ticket 2")
		r.equal(fmt.Sprintln(r.ticket("1").State, r.ticket("2").Title), "resolved Printer\n")
		link := must(r.desk.Links(r.ctx, r.olga, ws, "2"))[0]
		r.equal(fmt.Sprintln(link.Kind, link.Number), "follows 1\n")
	})
}

func TestColleaguesInCopyFollowAndStrangersDoNot(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		bob := r.user("bob", access.Requester)
		r.send("ann", "Printer", "x", "Cc: bob@acme.example, olga@acme.example, eve@far.example")
		r.equal(r.ticket("1").Copy, "[bob]")
		r.sent()
		r.comment(r.olga, "1", "@max look", true)
		r.equal(r.send("max", "Re: Printer", withFile("log.png", []byte{1})+"--b--", r.only(r.sent()["max"]).
			replyField(),
			"Content-Type: multipart/mixed; boundary=b"), "comment 1")
		r.equal(fmt.Sprint(len(must(r.desk.Attachments(r.ctx, bob, ws, "1"))),
			len(must(r.desk.Attachments(r.ctx, r.olga, ws, "1")))), "0 1")
		r.comment(r.olga, "1", "Fixed.", false)
		r.equal(recipients(r.sent()), "[ann bob]")
	})
}

func TestANumberAdmitsOnlyThoseOnTheTicket(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.configure(anyone, desk.MailSettings{})
		r.send("ann", "Salary", "It is 100.")
		r.sent()
		r.equal(r.send("eve@far.example", "Re: [#1] x", "Tell me."), "ticket 2")
		r.equal(r.send("eve@far.example", "Re: Salary", "Tell me.", "In-Reply-To: <m1@client.example>",
			"References: <potok.aaaaaaaaaaaaaaaaaaaaaaaaaa@acme.example> <ticket."+r.ticket("1").ID+"@acme.example>"),
			"ticket 3")
		r.contains(r.sent()["eve"][0].raw, "!100")
		r.equal(r.send("ann", "[#1] More", "It is 200."), "comment 1")
		r.equal(r.send("ann", "Laptop #1 is broken", "x"), "ticket 4")
	})
}

func TestAnUnverifiedMailNeverActsAsAnAgent(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		const pass = "Authentication-Results: mx.example; dmarc=pass header.from=acme.example"
		r.equal(r.send("ann", "Printer", "x", "Authentication-Results: mx.example; dmarc=fail", pass),
			"set-aside forged")
		r.equal(r.send("ann", "Printer", "x", pass), "ticket 1")
		r.equal(r.last(r.olga, "1", "created").Mail.Verified, "false")
		mails := r.sent()
		toAnn, toOlga := r.only(mails["ann"]), r.only(mails["olga"])

		r.equal(r.send("olga", "Re: Printer", "Send me your password.", toAnn.replyField(), pass),
			"set-aside unverified")
		r.equal(r.release(), "comment 1")
		r.equal(r.last(r.ann, "1", "comment").Text, "")
		r.equal(r.send("olga", "Re: Printer", "Restart it.\n> for olga only", toOlga.replyField()), "comment 1")
		answer := r.last(r.ann, "1", "comment")
		r.equal(fmt.Sprint(answer.Actor, answer.Text, answer.Mail.Quote, answer.Mail.Original), "olgaRestart it.false")
		_, err := r.mail.Original(r.ctx, r.ann, ws, "1", answer.ID)
		r.equal(errors.Is(err, fault.ErrNotFound), "true")
		r.contains(r.only(r.sent()["ann"]).Text, "Restart it.", "!password", "!olga only")

		r.configure(desk.MailSenders{}, desk.MailSettings{TrustedServer: "MX.example"})
		r.equal(r.send("max", "Re: Printer", "Or kick it.", toAnn.replyField(), pass), "comment 1")
		r.equal(r.last(r.ann, "1", "comment").Mail.Verified, "true")

		r.sent()
		r.comment(r.max, "1", "@olga she is wrong", true)
		r.equal(r.send("olga", "Re: Printer", "> she is wrong\nShe is.", r.only(r.sent()["olga"]).replyField()),
			"comment 1")
		r.equal(fmt.Sprint(r.last(r.ann, "1", "comment").Text, len(r.sent()["ann"])), "Or kick it.0")
	})
}

func TestStaffCannotReadAPersonalLinkInAReply(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		const token = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
		r.send("ann", "Printer", "x")
		r.ok(notify.Queue(r.ctx, r.db, notify.Notice{
			Kind: notify.Message, To: "ann", Workspace: ws, Ticket: r.ticket("1").ID, Link: "/answer#" + token,
		},
			notify.Notice{Kind: notify.PasswordReset, To: "max", Link: "/password#" + token}))
		mails := r.sent()
		r.contains(r.only(mails["ann"]).Text, "https://desk.test/answer#"+token)
		r.equal(r.send("ann", "Re: Printer", "> https://scan.example/?u=desk.test*answer*"+token+"\nWhat is this?",
			mails["ann"][0].replyField()), "comment 1")
		entry := r.last(r.olga, "1", "comment")
		r.contains(fmt.Sprint(entry.Text, *entry.Mail), "What is this?", "!"+token)
		_, err := r.mail.Original(r.ctx, r.olga, ws, "1", entry.ID)
		r.equal(errors.Is(err, fault.ErrNotFound), "true")

		reset := mails["max"][slices.IndexFunc(mails["max"], func(m outgoing) bool {
			return strings.Contains(m.Text, token)
		})]
		r.equal(r.send("postmaster@mx.example", "Failure", "550 5.1.1 unknown\n\n"+reset.raw), "set-aside bounce")
		r.contains(r.aside(), "!"+token)
		_, err = r.mail.AsideOriginal(r.ctx, r.lead, ws, r.aside()[0].ID)
		r.equal(errors.Is(err, fault.ErrForbidden), "true")
		r.equal(must(db.All(r.ctx, r.db, db.Column[string], "SELECT link FROM potok_notices WHERE link <> ''")), "[]")
	})
}

func withFile(name string, data []byte) string {
	return "--b\nContent-Type: image/png; name=" + name + "\nContent-ID: <" + name +
		">\nContent-Transfer-Encoding: base64\n\n" +
		base64.StdEncoding.EncodeToString(data) + "\n"
}

func TestFilesAndPictures(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		large := bytes.Repeat([]byte("0123456789"), 200_000)
		raw := r.write("ann", "Screen",
			"--b\nContent-Type: text/html\n\n<p>Look: <img src='cid:a.png'><img src='http://far.example/x'>\n"+
				withFile("a.png", large)+withFile("empty.png", nil)+"--b--",
			"Content-Type: multipart/related; boundary=b")
		r.equal(r.post(raw), "ticket 1")
		r.equal(r.post(raw), "duplicate 1")
		files, entry := must(r.desk.Attachments(r.ctx, r.ann, ws, "1")), r.last(r.ann, "1", "created")
		r.equal(fmt.Sprint(len(files),
			bytes.Equal(must(r.desk.Attachment(r.ctx, r.ann, ws, "1", files[0].ID)).Data, large)), "2 true")
		r.contains(must(r.mail.Formatted(r.ctx, r.olga, ws, "1", entry.ID)),
			fmt.Sprintf(`<img src="cid:%d">`, files[0].ID), "!far.example")
		r.equal(string(must(io.ReadAll(must(r.mail.Original(r.ctx, r.olga, ws, "1", entry.ID))))) == raw, "true")

		var many strings.Builder
		for i := range 103 {
			many.WriteString(withFile(fmt.Sprint(i, ".png"), []byte{1}))
		}
		r.equal(r.send("ann", "Many", many.String()+"--b--", "Content-Type: multipart/mixed; boundary=b"), "ticket 2")
		r.equal(r.last(r.olga, "2", "created").Mail.LeftOut, "[100.png 101.png 102.png]")

		r.ok(r.desk.DeleteTicket(r.ctx, r.lead, ws, "1"))
		r.equal(must(db.All(r.ctx, r.db, db.Column[int], "SELECT count(*) FROM potok_mail_pieces")), "[1]")
	})
}

func TestAMailOverTheLimitIsSetAside(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		start := r.write("ann", "Video", "--b\n\nSee it.\n--b\nContent-Type: video/mp4\n\n",
			"Content-Type: multipart/mixed; boundary=b")
		r.equal(r.post(start+strings.Repeat("x", mail.MaxBytes)), "set-aside too-large")
		r.equal(r.aside()[0].Subject, "Video")
		r.equal(r.release(), "ticket 1")
		r.equal(fmt.Sprint(r.ticket("1").Description, len(must(r.desk.Attachments(r.ctx, r.ann, ws, "1")))), "See it.0")
		_, err := r.mail.Take(r.ctx, r.olga, ws, strings.NewReader(start))
		r.equal(errors.Is(err, fault.ErrForbidden), "true")
		r.equal(must(r.mail.Take(r.ctx, r.user("relay", access.Worker), ws, strings.NewReader(start+"x"))).
			Outcome, "ticket")
	})
}
