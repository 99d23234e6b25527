// Package floatsum adds floats exactly and rounds once, so that a sum is the same in any order.
package floatsum

import (
	"math"
	"math/big"
)

// Sum is a total and what rounding has lost of it. With the leftovers that Add returns, they add up to the exact sum.
type Sum struct{ Total, Lost float64 }

// Add returns a leftover other than 0 only if the terms are more than about 30 digits apart, or the total would overflow.
func (s *Sum) Add(x float64) (leftover float64) {
	total, lost := add(s.Total, x)
	switch {
	case isFinite(lost):
		s.Lost, leftover = add(s.Lost, lost)
	case isFinite(x) && isFinite(s.Total): // A later term may undo the overflow.
		return x
	}
	s.Total = total
	return leftover
}

// add returns a + b, and what rounding that has lost.
func add(a, b float64) (sum, lost float64) {
	sum = a + b
	fromB := sum - a
	return sum, (a - (sum - fromB)) + (b - fromB)
}

func isFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

// Round returns the float that is nearest to the exact sum.
func (s Sum) Round(leftovers []float64) float64 {
	const allFloatBits = 2200
	if math.IsNaN(s.Total) { // Its sign, which DuckDB prints, depends on the order of the terms.
		return math.NaN()
	}
	if len(leftovers) == 0 || !isFinite(s.Total) {
		return s.Total + s.Lost
	}
	exact := big.NewFloat(s.Total).SetPrec(allFloatBits)
	exact.Add(exact, big.NewFloat(s.Lost))
	for _, term := range leftovers {
		exact.Add(exact, big.NewFloat(term))
	}
	sum, _ := exact.Float64()
	return sum
}
