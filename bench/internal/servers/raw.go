package servers

import (
	"encoding/json"
	"fmt"
	"strings"
)

// Address returns the server's host and port.
func (s *Server) Address() string { return strings.TrimPrefix(s.URL, "http://") }

// RawPost returns the bytes of a request, for a client that has its own sockets.
func (s *Server) RawPost(path string, body any) ([]byte, error) {
	data, err := json.Marshal(body)
	request := fmt.Appendf(nil, "POST %s HTTP/1.1\r\nHost: %s\r\nContent-Type: application/json\r\n", path, s.Address())
	if s.token != "" {
		request = fmt.Appendf(request, "Authorization: Bearer %s\r\n", s.token)
	}
	return fmt.Appendf(request, "Content-Length: %d\r\n\r\n%s", len(data), data), err
}
