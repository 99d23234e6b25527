package profiling

import (
	"github.com/winnow-project/winnow/profiling/expr"
	"github.com/winnow-project/winnow/profiling/runs"
)

// EntityOf checks an expression against the definitions, with no run, and returns the entity that it is about.
func (d *Definitions) EntityOf(node *expr.Node) (string, error) {
	sorter := d.newSorter()
	return runs.EntityOf(node, func(ref expr.Ref) (string, error) { return sorter.entityOf(ref, &audience{}) }, d.hasUniverse)
}
