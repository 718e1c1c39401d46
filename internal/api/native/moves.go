package native

import (
	"github.com/potok/potok/internal/core"
)

// Move adds or removes a token.
type Move struct {
	Action   string `json:"action" enum:"start-before,start-after,take-flow,remove"`
	Element  string `json:"element,omitempty" doc:"An element, or for take-flow a sequence flow. Remove takes every token that was there before the request, and is refused if there is none."`
	Token    int64  `json:"token,omitempty" doc:"For remove, instead of an element."`
	Ancestor int64  `json:"ancestor,omitempty" doc:"The token of the scope to start in, if there are several."`
	Input
}

var moveKinds = map[string]core.MoveKind{
	"start-before": core.StartBefore, "start-after": core.StartAfter, "take-flow": core.TakeFlow,
	"remove": core.Withdraw,
}

func movesOf(moves []Move) []core.Move {
	return each(moves, func(m Move) core.Move {
		return core.Move{
			Kind: moveKinds[m.Action], Element: m.Element, Token: m.Token, Ancestor: m.Ancestor, Data: m.data(),
		}
	})
}
