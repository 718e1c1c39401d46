package application

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/engine"
)

const (
	// patience is how long a step waits for a connection, and for its first answer.
	patience = 3 * time.Second
	// askEvery is how often it asks the other nodes meanwhile.
	askEvery = 300 * time.Millisecond
)

// spare is a connection that waits to be lent.
type spare struct {
	link  link
	name  string
	actor access.Actor
	// returned tells its owner whether it is still sound.
	returned chan bool
}

func newSpare(l link, name string, actor access.Actor) *spare {
	return &spare{link: l, name: name, actor: actor, returned: make(chan bool, 1)}
}

// pool holds the spare connections of this node.
type pool struct {
	mu     sync.Mutex
	spares []*spare
	// arrived is closed when one is added.
	arrived chan struct{}
	// absent has the applications, with tenants, whose last search was in vain. The next is brief.
	absent sync.Map
}

// offer waits until the connection has been lent and returned, and reports whether it can be used again.
func (p *pool) offer(ctx context.Context, s *spare) bool {
	p.mu.Lock()
	if p.spares = append(p.spares, s); p.arrived != nil {
		close(p.arrived)
		p.arrived = nil
	}
	p.mu.Unlock()
	select {
	case sound := <-s.returned:
		return sound
	case <-ctx.Done():
	}
	if withdrawn, _ := p.remove(func(other *spare) bool { return other == s }); withdrawn == nil {
		<-s.returned // its step may still finish
	}
	return false
}

// remove takes out the oldest spare that matches. With none, it returns a channel that says when to look again.
func (p *pool) remove(match func(*spare) bool) (*spare, <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := slices.IndexFunc(p.spares, match); i >= 0 {
		s := p.spares[i]
		p.spares = slices.Delete(p.spares, i, i+1)
		return s, nil
	}
	if p.arrived == nil {
		p.arrived = make(chan struct{})
	}
	return nil, p.arrived
}

// take is like remove, for a connection of an application that may serve the tenant, and that answers.
func (p *pool) take(name, tenant string) (*spare, <-chan struct{}) {
	for {
		s, again := p.remove(func(s *spare) bool { return s.name == name && s.actor.Can(tenant, access.Deploy) })
		if s == nil || s.begin() {
			return s, again
		}
		s.returned <- false
	}
}

func (s *spare) begin() bool {
	defer time.AfterFunc(patience, s.link.close).Stop()
	if send(s.link, &outbound{Type: "begin"}, nil) != nil {
		return false
	}
	in, err := receive(s.link)
	return err == nil && in.Type == "ready"
}

func (s *spare) end(succeeded bool, instances []int64) {
	s.returned <- send(s.link, &outbound{Type: "end", Succeeded: succeeded, Instances: instances}, nil) == nil
}

// loan is a spare connection while a step has it.
type loan struct {
	*session
	spare *spare
}

func (l loan) End(succeeded bool, instances []int64) { l.spare.end(succeeded, instances) }

// Lend implements [runner.Lender]. It prefers a connection of this node.
func (s *Service) Lend(ctx context.Context, name, tenant string) (engine.Loan, error) {
	found, again := s.pool.take(name, tenant)
	if found == nil {
		ask, offers, stop := s.relay.want(ctx, name, tenant)
		defer stop()
		ask()
		wait := patience
		if _, absent := s.pool.absent.Load([2]string{name, tenant}); absent {
			wait = askEvery
		}
		for timeout, tick := time.After(wait), time.Tick(askEvery); found == nil; {
			select {
			case <-again:
				found, again = s.pool.take(name, tenant)
			case found = <-offers:
			case <-tick:
				ask()
			case <-timeout:
				s.pool.absent.Store([2]string{name, tenant}, true)
				return nil, engine.NoApplication(name)
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		}
	}
	s.pool.absent.Delete([2]string{name, tenant})
	return loan{&session{service: s, link: found.link, name: name, actor: found.actor}, found}, nil
}
