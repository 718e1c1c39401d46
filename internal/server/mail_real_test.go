//go:build full

package server_test

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	netsmtp "net/smtp"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapclient"

	"github.com/potok/potok/internal/desk/mail/parse"
	"github.com/potok/potok/internal/server"
	"github.com/potok/potok/internal/testenv"
	"github.com/potok/potok/internal/testenv/peer"
)

// post is a real SMTP server and a real IMAP server, used as a mail program would.
type post struct {
	*peer.MailServers
	t *testing.T
}

func startPost(t *testing.T, names ...string) post {
	servers, err := peer.StartMail(t.Context(), names...)
	if errors.Is(err, peer.ErrNoMailServers) {
		testenv.Missing(t, err.Error())
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("%.4000s", servers.Log())
		}
		servers.Stop()
	})
	return post{servers, t}
}

func (p post) ok(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p post) mailbox(name string) fields {
	return fields{"host": p.IMAP, "security": "none", "username": name + "@acme.example", "password": peer.MailPassword}
}

func (p post) send(from, to, raw string) {
	p.t.Helper()
	p.ok(netsmtp.SendMail(p.SMTP, nil, from, []string{to}, []byte(raw)))
}

func (p post) login(name string) *imapclient.Client {
	c, err := imapclient.DialInsecure(p.IMAP, nil)
	p.ok(err)
	p.t.Cleanup(func() { _ = c.Close() })
	p.ok(c.Login(name, peer.MailPassword).Wait())
	return c
}

func (p post) put(c *imapclient.Client, raw string) {
	upload := c.Append("INBOX", int64(len(raw)), nil)
	_, err := upload.Write([]byte(raw))
	p.ok(errors.Join(err, upload.Close()))
	_, err = upload.Wait()
	p.ok(err)
}

// await returns the first mail in a person's mailbox whose text matches.
func (p post) await(name, pattern string) (found *parse.Mail) {
	p.t.Helper()
	c := p.login(name)
	for deadline := time.Now().Add(90 * time.Second); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		folder, err := c.Select("INBOX", nil).Wait()
		p.ok(err)
		for i := range folder.NumMessages {
			mails, err := c.Fetch(imap.SeqSetNum(i+1),
				&imap.FetchOptions{BodySection: []*imap.FetchItemBodySection{{}}}).Collect()
			p.ok(err)
			found, err = parse.Read(bytes.NewReader(mails[0].BodySection[0].Bytes))
			p.ok(err)
			if regexp.MustCompile(pattern).MatchString(found.Text) {
				return found
			}
		}
	}
	p.t.Fatalf("%s got no mail with %q", name, pattern)
	return nil
}

// testJourney has a customer write, an agent answer, the customer reply, a manager approve by link and the customer
// rate.
func testJourney(t *testing.T, engine deskEngine) {
	p := startPost(t, "help", "ann", "boss", "olga")
	n := startNode(t,
		server.Config{SMTPURL: "smtp://" + p.SMTP, MailFrom: "help@acme.example", MailDelay: 200 * time.Millisecond})
	r := newDeskRun(t, n, engine)
	approval := `<userTask id="ok" name="Approve" camunda:assignee="${ticketRequesterManager}"><extensionElements><camunda:properties>
		<camunda:property name="approval" value="one"/></camunda:properties></extensionElements></userTask>`
	r.want(201, "POST "+r.path+"/deployments", files{"main.bpmn": regexp.MustCompile(`<task id="ok".*?</task>`).
		ReplaceAllLiteralString(deskModel("camunda", r.key, "task ok", "end done|Granted"), approval)})
	n.post(201, "/users", fields{"name": "boss", "email": "boss@acme.example"})
	n.post(201, "/users", fields{"name": "ann", "email": "ann@acme.example", "manager": "boss"})
	n.want(204, "PUT /api/v1/grants", fields{"tenant": r.key, "user": "ann", "roles": []string{"requester"}})
	agent := n.member("olga", r.key, "agent")
	r.want(200, "POST "+r.path+"/mailboxes/test", p.mailbox("help")).has(t, "ok", "true")
	r.want(201, "POST "+r.path+"/mailboxes", p.mailbox("help"))
	ticket := r.path + "/tickets/1"
	link := regexp.MustCompile(regexp.QuoteMeta(n.URL) + `/answer#(\w+)`)

	p.send("ann@acme.example", "help@acme.example",
		letter("ann@acme.example", "Доступ", "I need the VPN.", "Message-ID: <1@acme.example>"))
	p.await("ann", "We have received")
	agent.want(201, "POST "+ticket+"/comments", fields{"text": "For how long?"})
	question := p.await("ann", "For how long")
	if question.Subject != "Re: Доступ" || question.Field("In-Reply-To") != "<1@acme.example>" {
		t.Errorf("the answer %q follows %s", question.Subject, question.Field("In-Reply-To"))
	}
	p.send("ann@acme.example", "help@acme.example",
		letter("ann@acme.example", "Changed", "A month.\r\n\r\n> For how long?", "In-Reply-To: "+question.ID))
	r.reaches("GET "+ticket+"/comments", nil, "items.1.text", "A month.", "items.1.actor", "ann",
		"items.1.mail.verified", "true")

	p.await("boss", "A reply to this mail only adds a comment")
	approve := fields{"token": link.FindStringSubmatch(p.await("boss", link.String()).Text)[1], "variables": fields{
		"decision": "approve",
	}}
	n.as("").want(204, "POST /api/v1/answers", approve)
	r.reaches("GET "+ticket, nil, "state", "resolved", "status", "Granted")
	rate := fields{
		"token": link.FindStringSubmatch(p.await("ann", link.String()).Text)[1], "rating": fields{"score": 5},
	}
	n.as("").want(204, "POST /api/v1/answers", rate)
	if story := r.story(ticket); !strings.Contains(story, "rated 5") {
		t.Errorf("the ticket has no rating: %s", story)
	}

	// The mail server has no such mailbox, and says so in a mail of its own.
	n.want(200, "PATCH /api/v1/users/ann", fields{"email": "gone@acme.example"})
	agent.want(201, "POST "+ticket+"/comments", fields{"text": "Enjoy."})
	r.reaches("GET "+r.path+"/notices?outcome=bounced", nil, "items.#", "1", "items.0.address", "gone@acme.example")
	r.want(200, "GET "+r.path+"/tickets", nil).has(t, "items.#", "1", "items.0.state", "resolved")
}

func TestAJourneyByMail(t *testing.T) {
	t.Parallel()
	testJourney(t, deskEngine{kind: "builtin"})
}

// program is the real binary, with no authentication.
type program struct {
	*peer.Server
	caller
}

func startProgram(t *testing.T, binary, data string) program {
	s, err := peer.StartPotok(t.Context(), peer.PotokOptions{Binary: binary, Data: data})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Stop)
	return program{s, caller{t: t, base: s.URL, client: &http.Client{Timeout: 2 * time.Minute}}}
}

func (p program) tickets() int {
	n, _ := strconv.Atoi(p.want(200, "GET /api/v1/workspaces/it/tickets?limit=1&count=true", nil).text("total"))
	return n
}

func TestTheProgramAndMail(t *testing.T) {
	t.Parallel()
	binary, err := peer.BuildPotok(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Run("each of 1,000 mails gives one ticket through 50 kills", func(t *testing.T) { testKills(t, binary) })
	t.Run("a 25 MB mail stays within 150 MB", func(t *testing.T) { testMemory(t, binary) })
}

// testKills has half of the mails fetched, and half handed over by a server that repeats each until it has an answer.
func testKills(t *testing.T, binary string) {
	const mails, kills = 1000, 50
	p, data, random := startPost(t, "help"), t.TempDir(), rand.New(rand.NewPCG(17, 50))
	numbered := func(i int) string {
		return letter(fmt.Sprintf("c%d@far.example", i%40), fmt.Sprint("Mail ", i), "x",
			fmt.Sprintf("Message-ID: <%d@far.example>", i))
	}
	desk := startProgram(t, binary, data)
	desk.post(201, "/workspaces", fields{"key": "it", "processKey": "it", "acceptMailFrom": "anyone"})
	desk.post(201, "/workspaces/it/deployments", files{"main.bpmn": deskModel("zeebe", "it", "wait w|never")})
	desk.post(201, "/workspaces/it/mailboxes", p.mailbox("help"))
	box, next := p.login("help"), 0
	for round := range kills + 1 {
		// Each run gets its own share of the mail, and dies while that is being taken.
		share, handed := min(round+1, kills)*mails/2/kills, make(chan int)
		before := desk.tickets()
		go func(i int) {
			for ; i < share; i++ {
				reply, err := desk.open("POST /api/v1/workspaces/it/mail", numbered(i))
				if err != nil || reply.Body.Close() != nil || reply.StatusCode != 200 {
					break
				}
			}
			handed <- i
		}(next)
		if round < kills {
			target := before + 1 + random.IntN(max(1, 2*share-before-mails/2/kills-1))
			for deadline := time.Now().
				Add(40 * time.Second); desk.tickets() < target; time.Sleep(5 * time.Millisecond) {
				if time.Now().After(deadline) {
					t.Fatalf("run %d stays at %d tickets:\n%s", round, desk.tickets(), desk.Log())
				}
			}
			process, err := os.FindProcess(desk.PID())
			p.ok(err)
			p.ok(process.Kill())
			desk.Stop()
		}
		next = <-handed
		if round < kills {
			for i := range mails / 2 / kills {
				p.put(box, numbered(mails/2+round*mails/2/kills+i))
			}
			desk = startProgram(t, binary, data)
		}
	}
	desk.reaches("GET /api/v1/workspaces/it/tickets?limit=1&count=true", nil, "total", strconv.Itoa(mails))
	desk.reaches("GET /api/v1/instances?limit=1&count=true", nil, "total", strconv.Itoa(mails))
	titles := map[string]bool{}
	for _, title := range regexp.MustCompile(`"title":"Mail \d+"`).
		FindAllString(desk.get("/workspaces/it/tickets?limit=1000").body, -1) {
		titles[title] = true
	}
	if len(titles) != mails || desk.tickets() != mails {
		t.Errorf("%d tickets have %d titles", desk.tickets(), len(titles))
	}
	desk.get("/workspaces/it/mail/set-aside").has(t, "items.#", "0")
}

func testMemory(t *testing.T, binary string) {
	file := make([]byte, 25_000_000*57/78) // 25 MB once it is encoded
	_, _ = rand.NewChaCha8([32]byte{}).Read(file)
	var encoded strings.Builder
	for rest := file; len(rest) > 0; rest = rest[min(57, len(rest)):] {
		encoded.WriteString(base64.StdEncoding.EncodeToString(rest[:min(57, len(rest))]) + "\r\n")
	}
	large := func(subject string, copies int) string {
		part := "--b\r\nContent-Type: video/mp4; name=a.mp4\r\nContent-Transfer-Encoding: base64\r\n\r\n" +
			encoded.String()
		return letter("ann@far.example", subject, strings.Repeat(part, copies)+"--b--",
			"Content-Type: multipart/mixed; boundary=b")
	}
	p, desk := startPost(t, "help"), startProgram(t, binary, t.TempDir())
	desk.post(201, "/workspaces", fields{"key": "it", "acceptMailFrom": "anyone"})
	desk.post(201, "/workspaces/it/mailboxes", p.mailbox("help"))
	desk.post(200, "/workspaces/it/mail", large("Handed over", 1)).has(t, "outcome", "ticket")
	desk.post(200, "/workspaces/it/mail", large("Handed over, too large", 2)).has(t, "outcome", "set-aside")
	box := p.login("help")
	p.put(box, large("Fetched, too large", 2))
	p.put(box, large("Fetched", 1))
	desk.reaches("GET /api/v1/workspaces/it/tickets/2/attachments", nil, "items.0.name", "a.mp4")
	desk.get("/workspaces/it/mail/set-aside").has(t, "items.#", "2", "items.0.reason", "too-large", "items.0.subject",
		"Fetched, too large")
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", desk.PID()))
	if err != nil {
		testenv.Missing(t, "/proc, to read a process's memory")
	}
	kilobytes, _ := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))
	t.Logf("the whole process had at most %d MB", kilobytes*1024/1e6)
	if kilobytes*1024 > 150e6 {
		t.Error("that is too much")
	}
	if desk.get("/workspaces/it/tickets/2/attachments/2").body != string(file) {
		t.Error("the file has changed")
	}
}
