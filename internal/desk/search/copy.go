package search

import "github.com/potok/potok/internal/db"

// Copies say how the virtual tables of SQLite's index become PostgreSQL's table.
var Copies = map[string]db.Conversion{
	"potok_ticket_terms": {},
	"potok_ticket_words": {
		Read: "SELECT doc, group_concat(term, ' ' ORDER BY term) FROM potok_ticket_terms GROUP BY doc",
		Write: "INSERT INTO potok_ticket_words (rowid, words) SELECT key, " +
			"array_to_tsvector(string_to_array(words, ' ')) " +
			"FROM unnest($1::int8[], $2::text[]) AS v(key, words)",
		ReadBack: "SELECT rowid, array_to_string(tsvector_to_array(words), ' ') FROM potok_ticket_words",
	},
}
