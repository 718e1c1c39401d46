package xmltree

import "slices"

// Detach takes e out of its parent, and leaves the text around it there.
func (e *Element) Detach() {
	if parent := e.Parent; parent != nil {
		i := slices.Index(parent.Children, e)
		parent.Children = slices.Delete(parent.Children, i, i+1)
		following := &parent.tail
		if i < len(parent.Children) {
			following = &parent.Children[i].lead
		}
		*following = slices.Concat(e.lead, *following)
	}
	e.Parent, e.lead, e.after = nil, nil, nil
}

// Insert moves child into e: directly before next, or at the very end if next is nil.
func (e *Element) Insert(child, next *Element) {
	child.Detach()
	i, preceding := len(e.Children), &e.tail
	if next != nil {
		i, preceding = slices.Index(e.Children, next), &next.lead
	}
	child.Parent, child.lead, *preceding = e, *preceding, nil
	e.Children = slices.Insert(e.Children, i, child)
}
