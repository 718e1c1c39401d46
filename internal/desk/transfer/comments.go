package transfer

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/potok/potok/internal/desk"
	"github.com/potok/potok/internal/desk/transfer/sheet"
	"github.com/potok/potok/internal/fault"
)

// writtenComment is a comment as a file has it. In JSON it may also be an entry of a timeline, as the API gives it.
type writtenComment struct {
	Text, Body    string
	Author, Actor string
	Time, Created string
	Internal      bool
}

var (
	// jiraComment is how Jira exports one: the time, the author and the text.
	jiraComment = regexp.MustCompile(`(?s)^(\d[^;\n]{5,20}\d:\d\d[^;\n]{0,12});([^;\n]*);(.*)$`)
	jsonList    = regexp.MustCompile(`^\[\s*(\{|\]$)`)
)

func (im *ticketImport) writtenComments(row sheet.Row) (all []writtenComment, err error) {
	internal, err := readTruth(im.cell(row, "commentInternal").Text)
	if err != nil {
		return nil, fault.Errorf("column %.80q: %w", im.columnFor("commentInternal"), err)
	}
	for _, i := range slices.Concat(im.columns["comments"], im.columns["comment"]) {
		text := plain(row.Cell(i)).Text
		switch m := jiraComment.FindStringSubmatch(text); {
		case text == "":
		case jsonList.MatchString(text):
			var listed []writtenComment
			if json.Unmarshal([]byte(text), &listed) != nil {
				return nil, invalid("column %.80q is not a JSON list of comments with text, author, time and internal",
					im.Header[i])
			}
			for _, c := range listed {
				all = append(all, writtenComment{Text: cmp.Or(c.Text, c.Body), Author: cmp.Or(c.Author, c.Actor),
					Time: cmp.Or(c.Time, c.Created), Internal: c.Internal})
			}
		case m != nil:
			all = append(all, writtenComment{Time: m[1], Author: m[2], Text: m[3], Internal: internal})
		default:
			all = append(all, writtenComment{Text: text, Author: im.cell(row, "commentAuthor").Text,
				Time: im.cell(row, "commentTime").Text, Internal: internal})
		}
	}
	return all, nil
}

func (im *ticketImport) comments(row sheet.Row) (comments []desk.TicketEvent, err error) {
	written, err := im.writtenComments(row)
	for _, c := range written {
		at, err := im.date(sheet.Cell{Text: c.Time})
		if err != nil {
			return nil, fault.Errorf("the time of a comment: %w", err)
		}
		if strings.TrimSpace(c.Text) != "" {
			comments = append(comments,
				desk.TicketEvent{Time: at, Actor: im.person(sheet.Trim(c.Author)), Internal: c.Internal, Text: c.Text})
		}
	}
	return comments, err
}
