package embedding

import (
	"sync"
	"time"
)

// ceilingLife is how long requests stay small, since the endpoint may only have been busy.
const ceilingLife = 10 * time.Minute

// ceiling remembers a size of request that was too much for the endpoint, so that later batches need not fail as well.
type ceiling struct {
	mutex sync.Mutex
	bytes int
	until time.Time
}

func bytesOf(texts []string) (bytes int) {
	for _, text := range texts {
		bytes += len(text)
	}
	return bytes
}

// lowerTo leaves a margin, as texts of one size differ in their tokens.
func (c *ceiling) lowerTo(texts []string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.bytes, c.until = bytesOf(texts)*3/4, time.Now().Add(ceilingLife)
}

func (c *ceiling) reachedBy(texts []string) bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return time.Now().Before(c.until) && bytesOf(texts) > c.bytes
}
