package soundness

import (
	"slices"

	"github.com/potok/potok/internal/graph"
)

func isJoin(n *graph.Node) bool {
	return len(n.In) > 1 &&
		(n.Kind == graph.ParallelGateway || n.Kind == graph.InclusiveGateway || n.Kind == graph.ComplexGateway)
}

func isParallelJoin(n *graph.Node) bool { return isJoin(n) && n.Kind == graph.ParallelGateway }

func successors(n *graph.Node) []*graph.Node {
	next := make([]*graph.Node, 0, len(n.Out)+len(n.Boundaries))
	for _, f := range n.Out {
		next = append(next, f.Target)
	}
	return append(next, n.Boundaries...)
}

func predecessors(n *graph.Node) []*graph.Node {
	before := make([]*graph.Node, len(n.In))
	for i, f := range n.In {
		before[i] = f.Source
	}
	return before
}

// depthFirst returns the nodes that next leads to from roots, in preorder.
func depthFirst(roots []*graph.Node, next func(*graph.Node) []*graph.Node) (order []*graph.Node) {
	seen := map[*graph.Node]bool{}
	todo := slices.Clone(roots)
	slices.Reverse(todo)
	for len(todo) > 0 {
		n := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		if !seen[n] {
			seen[n] = true
			order = append(order, n)
			for _, after := range slices.Backward(next(n)) {
				todo = append(todo, after)
			}
		}
	}
	return order
}

func setOf[T comparable](list []T) map[T]bool {
	set := make(map[T]bool, len(list))
	for _, x := range list {
		set[x] = true
	}
	return set
}
