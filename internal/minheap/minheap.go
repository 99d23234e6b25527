// Package minheap orders the heads of several sorted sequences, for merging them.
package minheap

// Of implements heap.Interface.
type Of[T interface{ Before(T) bool }] []T

func (h Of[T]) Len() int           { return len(h) }
func (h Of[T]) Less(i, j int) bool { return h[i].Before(h[j]) }
func (h Of[T]) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *Of[T]) Push(item any)     { *h = append(*h, item.(T)) }

func (h *Of[T]) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
