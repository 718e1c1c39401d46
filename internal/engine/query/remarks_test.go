package query_test

import (
	"fmt"
	"testing"

	"github.com/potok/potok/internal/core"
	q "github.com/potok/potok/internal/engine/query"
)

func TestRemarksChangeOnlyWithinTheirScope(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		root, task := s.order("", "a", `{}`)
		s.user = "ann"
		onInstance := s.step(root, core.Comment{Key: root, Text: "urgent"}).Created
		edited := s.step(task, core.Comment{Key: task, Text: "fnie"}).Created
		deleted := s.step(task, core.Comment{Key: task, Text: "oops"}).Created
		file := s.step(task,
			core.Attach{
				Task: task, Attachment: core.Attachment{Name: "scan", Type: "pdf", Content: []byte("bytes")},
			}).Created
		link := s.step(task,
			core.Attach{Task: task, Attachment: core.Attachment{Name: "site", URL: "https://potok.example"}}).Created

		s.user = "bo"
		s.step(root, core.EditComment{Key: root, Comment: edited, Text: "fine"})
		s.step(task, core.EditComment{Key: task, Comment: onInstance, Text: "not the task's"})
		s.step(task, core.DeleteComments{Key: task, Comments: []int64{deleted, onInstance, file}})
		s.step(task, core.EditComment{Key: task, Comment: deleted, Text: "too late"})
		s.step(task, core.Detach{Task: task, Attachment: link})
		s.step(task, core.Detach{Task: task, Attachment: edited})

		expect(t, s.Comments, system, q.Eq("root", root), func(e q.Event) string { return e.User + " " + e.Text },
			"ann urgent", "bo fine")
		attachment := func(e q.Event) string {
			a := e.Attachment()
			return fmt.Sprintf("%s %s %q", a.Name, a.Type, a.Content)
		}
		expect(t, s.Attachments, system, q.Eq("root", root), attachment, `scan pdf ""`)
		expect(t, s.Events, system, q.And(q.Eq("key", file), q.Eq("kind", core.AttachmentAdded)), attachment,
			`scan pdf "bytes"`)
	})
}
