package graph

// Upstream returns the nodes of f's scope from which a token can arrive by f
// without first passing f's target. Conditions are ignored, and an activity
// leads to wherever its boundary events do. Inclusive joins are decided by it.
func (f *Flow) Upstream() map[*Node]bool {
	seen := map[*Node]bool{}
	for todo := []*Node{f.Source}; len(todo) > 0; {
		n := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		if n == nil || n == f.Target || seen[n] {
			continue
		}
		seen[n] = true
		todo = append(todo, n.AttachedTo)
		for _, in := range n.In {
			todo = append(todo, in.Source)
		}
	}
	return seen
}
