package api_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/winnow-project/winnow/server/internal/servertest"
)

// issue writes a new certificate for the loopback address, and returns a transport that trusts only that.
func issue(t *testing.T, dir string) *http.Transport {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	wanted := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	signed, err := x509.CreateCertificate(rand.Reader, wanted, wanted, key.Public(), key)
	must(t, err)
	secret, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})
	writeFile(t, filepath.Join(dir, "cert.pem"), string(certificate))
	writeFile(t, filepath.Join(dir, "key.pem"), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: secret})))
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM(certificate)
	return &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trusted}, DisableKeepAlives: true}
}

// browser keeps cookies, and sends the headers that a page of its origin would.
type browser struct {
	t      *testing.T
	origin string
	client *http.Client
}

func newBrowser(t *testing.T, origin string, transport http.RoundTripper) browser {
	jar, err := cookiejar.New(nil)
	must(t, err)
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return browser{t, origin, &http.Client{Transport: transport, Jar: jar, CheckRedirect: stay}}
}

func (b browser) send(method, path, body string, headers ...string) servertest.Answer {
	b.t.Helper()
	request, err := http.NewRequestWithContext(b.t.Context(), method, b.origin+path, strings.NewReader(body))
	must(b.t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := b.client.Do(request)
	must(b.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(b.t, err)
	return servertest.Answer{Status: response.StatusCode, Header: response.Header, Body: string(text)}
}

func (b browser) post(path, body string) servertest.Answer {
	b.t.Helper()
	return b.send("POST", path, body, "Origin", b.origin, "Sec-Fetch-Site", "same-origin")
}

// signInAndOut goes in by a token and by a link.
func (b browser) signInAndOut(s *servertest.Running) {
	t := b.t
	for _, signIn := range []func() servertest.Answer{
		func() servertest.Answer { return b.post("/sign-in", "token="+s.Tokens.Write) },
		func() servertest.Answer { return b.send("GET", s.SignInLink(), "", "Sec-Fetch-Site", "none") },
	} {
		expect(t, b.post("/write", "1"), 401)
		answer := signIn()
		expect(t, answer, 303)
		cookie, err := http.ParseSetCookie(answer.Header.Get("Set-Cookie"))
		if err != nil || !cookie.Secure || answer.Header.Get("Location") != "/" {
			t.Errorf("a sign-in over HTTPS gave %v", answer.Header)
		}
		expect(t, b.post("/write", "1"), 200)
		expect(t, b.send("POST", "/write", "1", "Origin", "https://127.0.0.1:1", "Sec-Fetch-Site", "same-site"), 403)
		expect(t, b.send("POST", "/write", "1", "Origin", "https://other.example"), 403)
		expect(t, b.post("/sign-out", ""), 303)
	}
	expect(t, b.post("/write", "1"), 401)
}

const withTLS = "serve: {tls: {certificate: cert.pem, key: key.pem}}\n"

func TestSignInOverTLS(t *testing.T) {
	dir := newProject(t, withTLS)
	transport := issue(t, dir)
	s := servertest.Start(t, dir, addEcho)
	newBrowser(t, s.URL, transport).signInAndOut(s)
}

func TestARenewedCertificateNeedsNoRestart(t *testing.T) {
	dir := newProject(t, withTLS)
	old := issue(t, dir)
	s := servertest.Start(t, dir)
	writeFile(t, filepath.Join(dir, "key.pem"), "half written")
	expect(t, newBrowser(t, s.URL, old).send("GET", "/healthz", ""), 200)
	if s.Problems()["serve.tls"] == "" {
		t.Error("the broken key is not among the problems")
	}
	expect(t, newBrowser(t, s.URL, issue(t, dir)).send("GET", "/healthz", ""), 200)
	if problems := s.Problems(); len(problems) > 0 {
		t.Error(problems)
	}
}

func TestSignInBehindATLSProxy(t *testing.T) {
	for name, host := range map[string]func(asked string) string{
		"that passes on Host":   func(asked string) string { return asked },
		"that drops its port":   func(asked string) string { return strings.Split(asked, ":")[0] },
		"that names the server": func(string) string { return "" },
		"that has a name":       func(string) string { return "winnow.example" },
	} {
		t.Run(name, func(t *testing.T) {
			s := servertest.Start(t, newProject(t, "serve: {hosts: [winnow.example]}\n"), addEcho)
			target, err := url.Parse(s.URL)
			must(t, err)
			proxy := httptest.NewTLSServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
				r.SetURL(target)
				r.SetXForwarded()
				r.Out.Host = host(r.In.Host)
			}})
			defer proxy.Close()
			newBrowser(t, proxy.URL, proxy.Client().Transport).signInAndOut(s)
		})
	}
}
