package pgdb

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/potok/potok/internal/db"
)

// LISTEN does not work through a pooler. A node there signs up in a table instead, and every sender,
// pooled or not, leaves it a copy of each notice.

const (
	// The pause between polls doubles while nothing arrives.
	minPollPause, maxPollPause = 4 * time.Millisecond, 250 * time.Millisecond

	renewEvery = 15 * time.Second
	expiry     = "now() + interval '1 minute'"

	postNotice = "INSERT INTO potok_posted_notices (listener, payload) " +
		"SELECT id, $2::text FROM potok_listeners WHERE channel = $1 AND expires > now()"
	takeNotices = "WITH taken AS (DELETE FROM potok_posted_notices WHERE listener = $1 RETURNING id, payload) " +
		"SELECT payload FROM taken ORDER BY id"
)

// poll returns when ctx ends, or when it may have missed a notice.
func (s *server) poll(ctx context.Context, channel string, fn func(string)) {
	id := rand.Text()
	if _, err := s.Exec(ctx, "INSERT INTO potok_listeners (channel, id, expires) VALUES ($1, $2, "+expiry+")",
		s.channel(channel), id); err != nil {
		return
	}
	defer s.signOff(ctx, id)
	generation, renewed := s.Generation(), time.Now()
	fn("")
	for pause := minPollPause; s.Generation() == generation; {
		sleep(ctx, pause)
		if time.Since(renewed) > renewEvery {
			if err := s.renew(ctx, id); err != nil {
				return
			}
			renewed = time.Now()
		}
		payloads, err := db.All(ctx, s, db.Column[string], takeNotices, id)
		if err != nil {
			return
		}
		pause = min(2*pause, maxPollPause)
		for _, payload := range payloads {
			pause = minPollPause
			fn(payload)
		}
	}
}

// renew keeps a listener signed up, and clears away what dead ones have left.
func (s *server) renew(ctx context.Context, id string) error {
	return s.QueryRow(ctx, `WITH expired AS (DELETE FROM potok_listeners WHERE expires <= now()),
		unread AS (DELETE FROM potok_posted_notices WHERE listener NOT IN (SELECT id FROM potok_listeners))
		UPDATE potok_listeners SET expires = `+expiry+` WHERE id = $1 AND expires > now() RETURNING id`, id).Scan(&id)
}

func (s *server) signOff(ctx context.Context, id string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_, _ = s.Exec(ctx, "WITH unread AS (DELETE FROM potok_posted_notices WHERE listener = $1) "+
		"DELETE FROM potok_listeners WHERE id = $1", id) // or else it expires
}
