//go:build !amd64

package pieces

func (*Encoder) encodeStart(dst, text []byte) (codes, rest []byte) { return dst, text }
