package simulation

import (
	"bytes"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing/synctest"
	"time"
)

// A scheduler lets one goroutine run at a time, from one pause to the next, in
// an order that its seed decides. It must be used inside a synctest bubble.
type scheduler struct {
	rand *rand.Rand

	mu      sync.Mutex
	names   map[string]int // of goroutines
	arrived []*pause
	waiting []*pause
	running int
	active  bool
}

type pause struct {
	who    int
	resume chan bool // false asks for who
}

func goroutine() string {
	buf := make([]byte, 32)
	return string(bytes.Fields(buf[:runtime.Stack(buf, false)])[1])
}

// pause waits for the caller's next turn. Goroutines that run did not start say who they are.
func (s *scheduler) pause(who int) {
	p := &pause{who, make(chan bool)}
	s.mu.Lock()
	if !s.active {
		s.mu.Unlock()
		return
	}
	s.arrived = append(s.arrived, p)
	s.mu.Unlock()
	for !<-p.resume {
		s.mu.Lock()
		p.who = s.names[goroutine()]
		s.mu.Unlock()
	}
}

// run calls fn in n goroutines, and reports whether all returned.
func (s *scheduler) run(n int, fn func()) bool {
	s.names, s.running, s.active = map[string]int{}, n, true
	for i := range n {
		go func() {
			s.mu.Lock()
			s.names[goroutine()] = i + 1
			s.mu.Unlock()
			s.pause(i + 1)
			fn()
			s.mu.Lock()
			defer s.mu.Unlock()
			s.running--
		}()
	}
	for idle := 0; idle < 100; {
		s.collect()
		s.mu.Lock()
		if s.active = s.running > 0; !s.active {
			s.mu.Unlock()
			return true
		}
		s.mu.Unlock()
		if len(s.waiting) == 0 {
			idle++
			time.Sleep(time.Second) // they are backing off
			continue
		}
		i := s.rand.IntN(len(s.waiting))
		p := s.waiting[i]
		idle, s.waiting = 0, slices.Delete(s.waiting, i, i+1)
		p.resume <- true
	}
	return false
}

// collect waits until nothing runs, and queues the new pauses in a repeatable order.
func (s *scheduler) collect() {
	synctest.Wait()
	s.mu.Lock()
	arrived := s.arrived
	s.arrived = nil
	s.mu.Unlock()
	if len(arrived) > 1 {
		for _, p := range arrived {
			if p.who == 0 {
				p.resume <- false
			}
		}
		synctest.Wait()
		s.mu.Lock()
		slices.SortFunc(arrived, func(a, b *pause) int { return a.who - b.who })
		s.mu.Unlock()
	}
	s.waiting = append(s.waiting, arrived...)
}
