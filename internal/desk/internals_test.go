package desk

import "context"

// RequesterTerm returns what the search index holds for a requester.
func (d *Desk) RequesterTerm(workspace, name string) string {
	ws, _ := readWorkspace(context.Background(), d.db, workspace, "")
	return ws.requesterTerm(name)
}

// Term returns what the search index holds for a word in a workspace.
func (d *Desk) Term(workspace, word string) string {
	ws, _ := readWorkspace(context.Background(), d.db, workspace, "")
	return ws.term(stem(word))
}
