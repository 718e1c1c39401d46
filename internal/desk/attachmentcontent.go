package desk

import (
	"bytes"
	"context"
	"slices"

	"github.com/potok/potok/internal/db"
)

// pieceBytes is how much of a file one row holds. The database copies a value several times while it writes it,
// so a large file in one row would take several times its size in memory. The attachment's own row has the first
// piece. In a store of format 1 that piece is the whole file.
const pieceBytes = 256 << 10

func (e *edit) storeAttachment(t *Ticket, a TicketAttachment, data []byte) (id int64, err error) {
	first := append([]byte{}, data[:min(len(data), pieceBytes)]...) // an empty file is not NULL
	err = e.db.Bulky(e.ctx, e.tx, len(data), func() error {
		err := e.tx.QueryRow(e.ctx,
			`INSERT INTO potok_ticket_attachments (ticket, name, type, size, author, created, data, internal)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8) RETURNING id`,
			t.key, a.Name, a.Type, a.Size, a.Author, millis(a.Created), first, a.Internal).Scan(&id)
		for at := int64(len(first)); at < a.Size && err == nil; at += pieceBytes {
			_, err = e.tx.Exec(e.ctx, "INSERT INTO potok_attachment_pieces VALUES ($1, $2, $3)",
				id, at, data[at:min(a.Size, at+pieceBytes)])
		}
		return err
	})
	return id, err
}

// eachPiece gives fn the content of an attachment in order. The first piece comes with the size of the whole.
func eachPiece(ctx context.Context, r db.Reader, attachment int64, fn func(piece []byte, size int)) error {
	missing := db.ErrNoRows
	err := db.Each(ctx, r, func(row db.Row) error {
		var position, size int64
		var piece []byte
		if err := row.Scan(&position, &size, &piece); err != nil {
			return err
		}
		missing = nil
		fn(piece, int(size))
		return nil
	}, `SELECT 0, size, data FROM potok_ticket_attachments WHERE id = $1
		UNION ALL SELECT position, 0, data FROM potok_attachment_pieces WHERE attachment = $1 ORDER BY 1`, attachment)
	if err != nil {
		return err
	}
	return missing
}

func readContent(ctx context.Context, r db.Reader, attachment int64) (data []byte, err error) {
	err = eachPiece(ctx, r, attachment, func(piece []byte, size int) {
		data = append(slices.Grow(data, size), piece...)
	})
	return data, err
}

func hasContent(ctx context.Context, r db.Reader, attachment int64, data []byte) (bool, error) {
	equal := true
	err := eachPiece(ctx, r, attachment, func(piece []byte, _ int) {
		var matches bool
		data, matches = bytes.CutPrefix(data, piece)
		equal = equal && matches
	})
	return equal && len(data) == 0 && err == nil, err
}

// copyAttachments gives a ticket the files of another. If hidden, only staff see the copies.
func (e *edit) copyAttachments(to, from *Ticket, hidden bool) error {
	originals, err := db.All(e.ctx, e.tx, db.Column[int64],
		"SELECT id FROM potok_ticket_attachments WHERE ticket = $1 ORDER BY id", from.key)
	if err != nil {
		return err
	}
	for _, original := range originals {
		var id int64
		err := e.tx.QueryRow(e.ctx,
			`INSERT INTO potok_ticket_attachments (ticket, name, type, size, author, created, data, internal)
			SELECT $1, name, type, size, author, created, data, internal OR $3 FROM potok_ticket_attachments
			WHERE id = $2 RETURNING id`, to.key, original, hidden).Scan(&id)
		if err != nil {
			return err
		}
		_, err = e.tx.Exec(e.ctx, `INSERT INTO potok_attachment_pieces
			SELECT $1, position, data FROM potok_attachment_pieces WHERE attachment = $2`, id, original)
		if err != nil {
			return err
		}
	}
	return nil
}
