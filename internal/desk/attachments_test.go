package desk_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/desk"
)

func TestALargeFileIsKeptWholeThroughARepeatAndAMerge(t *testing.T) {
	inOffice(t, func(t *testing.T, o office) {
		o.open(`{'title': 'No network', 'requester': 'requester'}`)
		o.open(`{'title': 'Wi-Fi', 'requester': 'requester'}`)
		log := make([]byte, 1<<20+1)
		_, _ = rand.NewChaCha8([32]byte{}).Read(log)
		otherEnd := slices.Clone(log)
		otherEnd[len(log)-1]++
		for _, data := range [][]byte{log, log, otherEnd, log[:1<<20], nil, nil} {
			must(o.Attach(o.ctx, agent, ws, "2", []desk.File{{Name: "router.log", Data: data}}))
		}
		must(o.Merge(o.ctx, agent, ws, "2", desk.TicketMerge{Into: "1"}))
		want := [][]byte{log, otherEnd, log[:1<<20], nil}
		for _, ticket := range []string{"1", "2"} {
			var got [][]byte
			for _, a := range must(o.Attachments(o.ctx, agent, ws, ticket)) {
				got = append(got, must(o.Attachment(o.ctx, agent, ws, ticket, a.ID)).Data)
			}
			if !slices.EqualFunc(got, want, bytes.Equal) {
				t.Errorf("the %d files of ticket %s are not the %d that were attached", len(got), ticket, len(want))
			}
		}
		for _, a := range must(o.Attachments(o.ctx, agent, ws, "1")) {
			if err := o.Detach(o.ctx, agent, ws, "1", a.ID); err != nil {
				t.Fatal(err)
			}
		}
		o.equal(must(db.All(o.ctx, o.db, db.Column[int],
			"SELECT count(DISTINCT attachment) FROM potok_attachment_pieces")), "[3]")
	})
}
