package mapping

import (
	"slices"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// CEL walks a map's keys at random. The same row would then give other documents, shard bytes and fingerprints each time.

// inOrder is a name that no user can write.
const inOrder = "@inOrder"

var inOrderFunction = cel.Function(inOrder, cel.Overload(inOrder, []*cel.Type{cel.DynType}, cel.DynType, cel.UnaryBinding(sortedKeys)))

// orderMaps makes each loop of a checked expression that may be over a map run over its sorted keys.
func orderMaps(checked *ast.AST) {
	factory, id := ast.NewExprFactory(), ast.MaxID(checked)
	ast.PostOrderVisit(checked.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		if e.Kind() != ast.ComprehensionKind {
			return
		}
		if loop := e.AsComprehension(); checked.GetType(loop.IterRange().ID()).Kind() != types.ListKind {
			id++
			e.SetKindCase(factory.NewComprehension(e.ID(), factory.NewCall(id, inOrder, loop.IterRange()),
				loop.IterVar(), loop.AccuVar(), loop.AccuInit(), loop.LoopCondition(), loop.LoopStep(), loop.Result()))
		}
	}))
}

// sortedKeys returns anything but a map as it is.
func sortedKeys(v ref.Val) ref.Val {
	entries, isMap := v.(traits.Mapper)
	if !isMap {
		return v
	}
	var keys []ref.Val
	for each := entries.Iterator(); each.HasNext() == types.True; {
		keys = append(keys, each.Next())
	}
	slices.SortFunc(keys, func(a, b ref.Val) int {
		var order types.Int
		if key, ordered := a.(traits.Comparer); ordered {
			order, _ = key.Compare(b).(types.Int)
		}
		return int(order)
	})
	return types.NewRefValList(types.DefaultTypeAdapter, keys)
}
