package source

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"time"
	"unicode/utf8"

	"github.com/winnow-project/winnow/internal/blob"
)

// maxDeadLetterBytes is the size at which the dead-letter file takes the place of the one before it.
const maxDeadLetterBytes = 64 << 20

// DeadLetter is a message or a row that does not fit the table.
type DeadLetter struct {
	// Place says where it is in the source.
	Place      string
	Cause      error
	Key, Value []byte
}

// DeadLetterPath is the JSON Lines file that gets the stream's dead letters. It may be moved away at any time.
func (s *Stream) DeadLetterPath() string { return s.path(".dead.jsonl") }

// setAside makes letters durable. That comes before the commit which moves the place past them, so a crash may repeat
// a line but cannot lose one.
func (s *Session) setAside(letters []DeadLetter) error {
	if len(letters) == 0 {
		return nil
	}
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	encoder.SetEscapeHTML(false)
	for _, letter := range letters {
		line := map[string]any{"time": time.Now().UTC(), "place": letter.Place, "error": letter.Cause.Error()}
		for name, data := range map[string][]byte{"key": letter.Key, "value": letter.Value} {
			if !utf8.Valid(data) {
				line[name+"_base64"] = data
			} else if data != nil {
				line[name] = string(data)
			}
		}
		if err := encoder.Encode(line); err != nil {
			return err
		}
		// A flood gets one notice for each tenfold.
		if s.rejected++; s.rejected >= s.nextNotice {
			s.nextNotice = 10 * s.rejected
			s.Notice("%s: %v\nSet aside in %s (%d in this run).", letter.Place, letter.Cause, s.DeadLetterPath(), s.rejected)
		}
	}
	if info, err := os.Stat(s.DeadLetterPath()); err == nil && info.Size() >= maxDeadLetterBytes {
		if err := os.Rename(s.DeadLetterPath(), s.path(".dead.old.jsonl")); err != nil {
			return err
		}
	}
	file, err := os.OpenFile(s.DeadLetterPath(), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(lines.Bytes())
	return errors.Join(err, file.Sync(), file.Close(), blob.SyncPath(s.Dir))
}
