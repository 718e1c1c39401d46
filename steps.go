package potok

import (
	"context"
	"sync"

	"github.com/potok/potok/internal/egress"
	"github.com/potok/potok/internal/smtp"
	"github.com/potok/potok/internal/steps"
)

// Steps turn on the built-in HTTP and mail steps, which then need no handler. They hold for every tenant.
type Steps struct {
	// AllowCall lists the hosts that HTTP steps may call, each as HOST[:PORT]. Without any, HTTP jobs are left to
	// handlers. A name that leads to a private address needs that address listed too.
	AllowCall []string
	// SMTPURL is a mail server, as smtp://user:password@host:587 or smtps://user:password@host, and MailFrom the
	// sender. Without them, mail jobs are left to handlers.
	SMTPURL, MailFrom string
	// Secrets are what a model's {{secrets.NAME}} stands for. They are not stored.
	Secrets map[string]Secret
}

// Secret is a value that steps may send to some hosts, each given as HOST[:PORT], and to no others.
type Secret struct {
	Value string
	Hosts []string
}

// stepSecrets is [steps.Settings] that never change.
type stepSecrets map[string]steps.Secret

func (stepSecrets) Allowed(context.Context) (map[string]egress.List, error) { return nil, nil }

func (s stepSecrets) Secret(_ context.Context, _, name string) (steps.Secret, error) {
	found, ok := s[name]
	if !ok {
		return found, invalid("the secret %s does not exist; add it to Options.Steps.Secrets", name)
	}
	return found, nil
}

func (s Steps) options() (o steps.Options, err error) {
	secrets := stepSecrets{}
	for name, secret := range s.Secrets {
		hosts, err := egress.Parse(secret.Hosts)
		if err != nil {
			return o, err
		}
		secrets[name] = steps.Secret{Name: name, Value: secret.Value, Hosts: hosts}
	}
	if o.Mail, err = smtp.Parse(s.SMTPURL, s.MailFrom); err != nil {
		return o, invalid("Steps.SMTPURL and Steps.MailFrom are read as the server's flags: %v", err)
	}
	o.Settings = secrets
	o.Allow, err = egress.Parse(s.AllowCall)
	return o, err
}

// serveSteps returns the function that stops them and waits for those that run.
func (n *node) serveSteps(o steps.Options) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	if len(o.Allow) > 0 || o.Mail != nil {
		o.Log, o.Tracer, o.Zone = n.log, n.core.Tracer, n.core.Now().Location()
		running.Go(func() { steps.New(o).ServeLocal(ctx, n.core) })
	}
	return func() {
		cancel()
		running.Wait()
	}
}
