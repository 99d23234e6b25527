package api

import (
	"crypto/tls"
	"fmt"
	"os"
	"sync"
)

// keyPair follows a certificate's files, which are renewed every few weeks while the server runs.
type keyPair struct {
	server *Server
	files  [2]string // The certificate and its key.

	mutex  sync.Mutex
	stamp  string // Of the files that loaded came from.
	loaded *tls.Certificate
}

// current keeps to the last good pair while the files do not match, as between the renewal of one and of the other.
func (p *keyPair) current(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.server.background.SetProblem("serve.tls", p.refresh())
	return p.loaded, nil
}

func (p *keyPair) refresh() error {
	var stamp string
	for _, file := range p.files {
		info, err := os.Stat(file)
		if err != nil {
			return err
		}
		stamp += fmt.Sprintln(info.Size(), info.ModTime().UnixNano())
	}
	if stamp == p.stamp {
		return nil
	}
	pair, err := tls.LoadX509KeyPair(p.files[0], p.files[1])
	if err != nil {
		return err
	}
	p.stamp, p.loaded = stamp, &pair
	return nil
}
