package transforms

import (
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
)

// Runners bury a DoFn's error in layers of their own text and re-quote it, so it travels with a copy that survives that.
var markedError = regexp.MustCompile(`\[winnow-error ([0-9a-f]+)\]`)

// userError marks a DoFn's error so that Cause can recover it.
func userError(err error) error {
	if err == nil || markedError.MatchString(err.Error()) {
		return err
	}
	return fmt.Errorf("[winnow-error %x] %w", err.Error(), err)
}

// Cause returns the error of one of this package's DoFns that is buried in a runner's error, or else err.
func Cause(err error) error {
	if err == nil {
		return nil
	}
	if match := markedError.FindStringSubmatch(err.Error()); match != nil {
		if message, decodeErr := hex.DecodeString(match[1]); decodeErr == nil {
			return errors.New(string(message))
		}
	}
	return err
}
