// Package search keeps the words of tickets in a full-text index, and turns what
// a person types into a query of it. It knows a ticket only by its key and its text.
package search

import (
	"context"
	"hash/crc32"
	"strconv"
	"strings"

	"github.com/potok/potok/internal/db"
)

// Workspaces is the number of different values of a [Workspace].
const Workspaces = 36 * 36 * 36 * 36

// maxTermBytes bounds the terms of one ticket. PostgreSQL takes 1 MiB.
const maxTermBytes = 900_000

// No word has these signs in it.
const (
	staffSign     = "¤"
	requesterSign = "§"
)

// Workspace goes before each term, so that a search reads only that workspace's part of the index.
type Workspace int64

// Term returns what the index holds for a word that all may find.
func (ws Workspace) Term(word string) string {
	return strconv.FormatInt(Workspaces+int64(ws), 36)[1:] + word
}

// RequesterTerm lets the index find one person's tickets among many matches.
func (ws Workspace) RequesterTerm(name string) string {
	return ws.Term(requesterSign + strconv.FormatUint(uint64(crc32.ChecksumIEEE([]byte(name))), 36))
}

// Document is what can be searched of a ticket.
type Document struct {
	Key       int64
	Workspace Workspace
	Requester string
	// Public is the text that its requester may read, and Internal the rest.
	Public, Internal string
}

func (doc Document) terms() string {
	var all strings.Builder
	all.WriteString(doc.Workspace.RequesterTerm(doc.Requester))
	seen := map[string]bool{}
	add := func(text, mark string) {
		for term := range terms(text) {
			if all.Len() > maxTermBytes {
				return
			}
			if !seen[term] {
				seen[term] = true
				all.WriteString(" " + mark + term)
			}
		}
	}
	add(doc.Public, doc.Workspace.Term(""))
	add(doc.Internal, doc.Workspace.Term(staffSign))
	return all.String()
}

// Add indexes a ticket that is not in the index.
func Add(b *db.Batch, dialect db.Dialect, doc Document) {
	words := dialect.Pick("$2", "array_to_tsvector(string_to_array($2, ' '))")
	b.Exec("INSERT INTO potok_ticket_words (rowid, words) VALUES ($1, "+words+")", doc.Key, doc.terms())
}

// Remove takes a ticket out of the index.
func Remove(ctx context.Context, tx db.Tx, key int64) error {
	_, err := tx.Exec(ctx, "DELETE FROM potok_ticket_words WHERE rowid = $1", key)
	return err
}
