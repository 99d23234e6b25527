package delivery

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/winnow-project/winnow/schema/config"
)

const (
	defaultBatch    = 1000
	maxBatch        = 1_000_000
	defaultAttempts = 6
	maxAttempts     = 100
	defaultBackoff  = time.Second
	defaultTimeout  = 30 * time.Second
)

var variableName = regexp.MustCompile(`^[A-Z_][A-Z0-9_]*$`)

func checkWebhook(at config.Path, declared *config.Webhook) error {
	switch {
	case (declared.URL == "") == (declared.URLEnv == ""):
		return at.Errorf("set either `url`, or `url_env` if the URL holds a secret")
	case declared.Batch < 0 || declared.Batch > maxBatch:
		return at.Key("batch").Errorf("give a number of ids from 1 to %d", maxBatch)
	case declared.Attempts < 0 || declared.Attempts > maxAttempts:
		return at.Key("attempts").Errorf("give a number from 1 to %d", maxAttempts)
	case declared.Timeout < 0:
		return at.Key("timeout").Errorf("give a time such as 30s")
	case declared.Backoff < 0 || declared.Backoff > longestBackoff:
		return at.Key("backoff").Errorf("give a time of up to a minute, such as 1s")
	}
	for header := range declared.HeadersEnv {
		if !httpguts.ValidHeaderFieldName(header) {
			return at.Key("headers_env").Errorf("%q is not the name of a header", header)
		}
	}
	for _, name := range append(secretVariables(declared), declared.URLEnv, declared.SigningKeyEnv) {
		if name != "" && !variableName.MatchString(name) { // It is not quoted, as it may be the secret itself.
			return at.Errorf("a key that ends in _env takes the name of an environment variable, such as CRM_TOKEN, and not its value")
		}
	}
	if declared.URL == "" {
		return nil
	}
	parsed, err := parseURL(declared.URL, len(secretVariables(declared)) > 0)
	if err == nil && parsed.User != nil {
		err = errors.New("a password does not belong in this file: put the URL in an environment variable, and name that with `url_env`")
	}
	if err != nil {
		return at.Key("url").Errorf("%w", err)
	}
	return nil
}

// secretVariables lists the variables whose values travel in headers.
func secretVariables(declared *config.Webhook) []string {
	names := append(slices.Collect(maps.Values(declared.HeadersEnv)), declared.TokenEnv)
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// parseURL never quotes the URL in its error.
func parseURL(text string, secrets bool) (*url.URL, error) {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Hostname() == "" || parsed.Scheme != "https" && parsed.Scheme != "http" {
		return nil, errors.New("write a URL that starts with https:// or http://")
	}
	local := parsed.Hostname() == "localhost" || net.ParseIP(parsed.Hostname()).IsLoopback()
	if parsed.Scheme == "http" && !local && (secrets || parsed.User != nil) {
		return nil, errors.New("a secret would cross the network unencrypted: use https://")
	}
	return parsed, nil
}

func withoutQuery(address string) string {
	address, _, _ = strings.Cut(address, "?")
	return address
}

func readSecret(variable string) (string, error) {
	value := strings.TrimSpace(os.Getenv(variable))
	if value == "" || !httpguts.ValidHeaderFieldValue(value) {
		return "", fmt.Errorf("the environment variable %s is not set, or is not one line of text", variable)
	}
	return value, nil
}

func webhookURL(declared *config.Webhook) (string, error) {
	if declared.URLEnv == "" {
		return declared.URL, nil
	}
	address, err := readSecret(declared.URLEnv)
	if err != nil {
		return "", err
	}
	if _, err := parseURL(address, len(secretVariables(declared)) > 0); err != nil {
		return "", fmt.Errorf("the environment variable %s: %w", declared.URLEnv, err)
	}
	return address, nil
}

// newWebhook reads a checked webhook's secrets from the environment.
func newWebhook(declared *config.Webhook) (*webhook, error) {
	address, err := webhookURL(declared)
	w := &webhook{
		url: address, header: http.Header{}, hasSecrets: declared.URLEnv != "", batch: cmp.Or(declared.Batch, defaultBatch),
		attempts: cmp.Or(declared.Attempts, defaultAttempts), backoff: cmp.Or(declared.Backoff, defaultBackoff),
		client: &http.Client{
			Timeout: cmp.Or(declared.Timeout, defaultTimeout),
			// A redirect would hand the ids and the secrets to a place that the project does not name.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}
	secret := func(variable string) string {
		value, missing := readSecret(variable)
		w.hasSecrets, err = true, errors.Join(err, missing)
		return value
	}
	for header, variable := range declared.HeadersEnv {
		w.header.Set(header, secret(variable))
	}
	if declared.TokenEnv != "" {
		w.header.Set("Authorization", "Bearer "+secret(declared.TokenEnv))
	}
	if declared.SigningKeyEnv != "" {
		w.signingKey = []byte(secret(declared.SigningKeyEnv))
	}
	return w, err
}
