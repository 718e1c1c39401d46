package runner

import (
	"container/list"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/potok/potok/internal/calendar"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine/catalog"
	"github.com/potok/potok/internal/engine/store"
	"github.com/potok/potok/internal/lang/expr"
)

// What a node keeps of trees that nobody is using. A cached tree may be out of
// date: the store refuses a step that was computed from one.
const (
	maxCachedTrees  = 4096
	maxCachedBytes  = 16 << 20
	maxCachedBlocks = 1 << 16
	// maxBusyBytes is what one tree keeps between callers who queue for it.
	maxBusyBytes = 64 << 20
)

// A slot is a tree's lock on this node, and its cached state. It is also the
// tree's core.Host.
type slot struct {
	root int64
	lock chan struct{}
	// taken is when the holder got the lock, on the wall clock, or 0.
	taken atomic.Int64
	// inJava is when the holder first called Java code, likewise.
	inJava atomic.Int64

	// The cache's mutex guards these.
	users int
	idle  *list.Element
	size  int

	// The holder of the lock owns these.
	tree       *core.Tree // nil if it must be read
	generation int64      // of the server that it was read from
	// head is what is stored, without its data.
	head store.Head
	work *work
	// cached says that the work has not seen the head in the database.
	cached bool
	steps  int
	// nextBlock is a root key that was promised in advance.
	nextBlock int64
}

type treeCache struct {
	mu    sync.Mutex
	slots map[int64]*slot
	roots map[int64]int64 // of blocks that are not roots themselves
	idle  list.List
	size  int
}

func (c *treeCache) init() { c.slots, c.roots = map[int64]*slot{}, map[int64]int64{} }

// root returns the root of the tree that took a block, or 0 if it is not known.
func (c *treeCache) root(block int64) int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.slots[block] != nil {
		return block
	}
	return c.roots[block]
}

func (c *treeCache) noteBlocks(root int64, blocks ...int64) {
	if len(blocks) == 0 {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.roots) > maxCachedBlocks {
		clear(c.roots)
	}
	for _, block := range blocks {
		c.roots[block] = root
	}
}

func newSlot(root int64) *slot { return &slot{root: root, lock: make(chan struct{}, 1)} }

// acquire waits for a tree's lock.
func (c *treeCache) acquire(ctx context.Context, root int64) (*slot, error) {
	c.mu.Lock()
	s := c.slots[root]
	if s == nil {
		s = newSlot(root)
		c.slots[root] = s
	}
	c.wake(s)
	s.users++
	c.mu.Unlock()
	select {
	case s.lock <- struct{}{}:
		s.taken.Store(time.Now().UnixNano())
		return s, nil
	default:
	}
	for tick := time.Tick(slowAfter); ; {
		select {
		case s.lock <- struct{}{}:
			s.taken.Store(time.Now().UnixNano())
			return s, nil
		case <-tick:
			if abandoned := c.abandon(s); abandoned {
				return c.acquire(ctx, root)
			}
		case <-ctx.Done():
			c.mu.Lock()
			defer c.mu.Unlock()
			c.leave(s)
			return nil, ctx.Err()
		}
	}
}

// adopt takes in the slot of a new tree, locked. It fails if the root's key is in use.
func (c *treeCache) adopt(s *slot) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if old := c.slots[s.root]; old != nil {
		if old.users > 0 {
			return false
		}
		c.wake(old)
	}
	s.users = 1
	s.lock <- struct{}{}
	c.slots[s.root] = s
	return true
}

// release unlocks a tree. Unless it is to be kept, its next user reads it anew.
func (c *treeCache) release(s *slot, keep bool) {
	size := 0
	if keep && s.tree != nil && s.tree.Size() <= maxBusyBytes {
		size = s.tree.Size()
	} else {
		s.tree = nil
	}
	s.work, s.steps = nil, 0
	s.taken.Store(0)
	s.inJava.Store(0)
	c.mu.Lock()
	defer c.mu.Unlock()
	s.size = size
	<-s.lock
	c.leave(s)
}

func (c *treeCache) wake(s *slot) {
	if s.idle != nil {
		c.idle.Remove(s.idle)
		c.size -= s.size
		s.idle = nil
	}
}

func (c *treeCache) leave(s *slot) {
	s.users--
	if s.users > 0 || c.slots[s.root] != s {
		return
	}
	if s.size == 0 || s.size > maxCachedBytes {
		delete(c.slots, s.root)
		return
	}
	s.idle = c.idle.PushBack(s)
	c.size += s.size
	for c.idle.Len() > maxCachedTrees || c.size > maxCachedBytes {
		oldest := c.idle.Front().Value.(*slot)
		c.wake(oldest)
		delete(c.slots, oldest.root)
	}
}

// Page implements core.Host, as do the methods below.
func (s *slot) Page(root, key int64) ([]byte, error) {
	if s.head.Revision == 0 {
		return nil, nil
	}
	defer s.work.meter.exclude(time.Now())
	return s.work.store.Page(s.work.ctx, store.Revision{Root: root, Revision: s.head.Revision}, key)
}

func (s *slot) Shared(root int64, digest string) ([]byte, error) {
	defer s.work.meter.exclude(time.Now())
	return s.work.store.Shared(s.work.ctx, root, digest)
}

func (s *slot) Tally(cause string) (core.Tally, error) {
	defer s.work.meter.exclude(time.Now())
	return s.work.tally(cause)
}

func (s *slot) NewBlock() (int64, error) {
	block := s.nextBlock
	if block == 0 {
		defer s.work.meter.exclude(time.Now())
		return s.work.store.NewBlock(s.work.ctx)
	}
	s.nextBlock = 0
	if s.work.dryRun {
		s.nextBlock = block + core.BlockSize
	}
	return block, nil
}

func (s *slot) Definition(key int64) (*core.Definition, error) {
	defer s.work.meter.exclude(time.Now())
	return s.work.Graph(s.work.ctx, key)
}

func (s *slot) FindProcess(l core.Lookup) (*core.Definition, error) {
	defer s.work.meter.exclude(time.Now())
	d, err := s.work.view().Find(s.work.ctx, store.Process, catalog.Bind(l))
	if d == nil {
		return nil, err
	}
	return s.work.startable(d)
}

func (s *slot) FindDecision(l core.Lookup) (*core.Decision, error) {
	defer s.work.meter.exclude(time.Now())
	d, err := s.work.view().Find(s.work.ctx, store.Decision, catalog.Bind(l))
	if d == nil {
		return nil, err
	}
	return s.work.catalog.Decision(s.work.ctx, d)
}

func (s *slot) Calendar(tenant, name string) (*calendar.Calendar, bool, error) {
	if s.work.opts.Calendar == nil {
		return nil, false, nil
	}
	defer s.work.meter.exclude(time.Now())
	c, err := s.work.opts.Calendar(s.work.ctx, tenant, name)
	return c, c != nil, err
}

func (s *slot) Function(name string) (expr.Function, bool) {
	f, ok := s.work.functions.Load(name)
	if !ok {
		return nil, false
	}
	return f.(expr.Function), true
}

func (s *slot) Random() uint64 { return s.work.opts.Random() }

// slow reports whether somebody has had a tree's lock for long.
func (c *treeCache) slow(root int64) bool {
	c.mu.Lock()
	s := c.slots[root]
	c.mu.Unlock()
	if s == nil {
		return false
	}
	taken := s.taken.Load()
	return taken != 0 && time.Since(time.Unix(0, taken)) > slowAfter
}

// holds reports whether a root was running when this node last used it.
func (c *treeCache) holds(root int64) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.slots[root]
	return s != nil && s.size > 0
}

func (c *treeCache) ended(s *slot) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s.size = 0
}
