package delivery_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/winnow-project/winnow/profiling/delivery"
)

type request struct {
	header http.Header
	body   string
	at     time.Time
}

func (r request) key() string { return r.header.Get("Idempotency-Key") }

// receiver is a webhook that applies each batch of changes once.
type receiver struct {
	url string

	sync.Mutex
	requests []request
	applied  map[string]string // bodies by key
	holds    map[string]bool
	// answer decides about the nth request, from 1. A status of 0 drops the connection.
	answer func(n int, header http.Header) (apply bool, status int)
}

func newReceiver(t *testing.T) *receiver {
	r := &receiver{applied: map[string]string{}, holds: map[string]bool{}}
	r.accept()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, in *http.Request) {
		r.Lock()
		defer r.Unlock()
		body, _ := io.ReadAll(in.Body)
		got := request{in.Header, string(body), time.Now()}
		r.requests = append(r.requests, got)
		apply, status := r.answer(len(r.requests), w.Header())
		if apply {
			r.apply(t, got)
		}
		if status == 0 {
			panic(http.ErrAbortHandler)
		}
		w.WriteHeader(status)
		fmt.Fprint(w, "about ", in.URL.Path, in.Header.Get("Authorization"))
	}))
	t.Cleanup(server.Close)
	r.url = server.URL
	return r
}

func (r *receiver) apply(t *testing.T, got request) {
	if earlier, seen := r.applied[got.key()]; seen {
		if earlier != got.body {
			t.Errorf("the key %s came with %s and then with %s", got.key(), earlier, got.body)
		}
		return
	}
	r.applied[got.key()] = got.body
	var batch struct {
		Reset         bool
		Batch         int
		Entered, Left []struct{ XXID string }
	}
	if err := json.Unmarshal([]byte(got.body), &batch); err != nil {
		t.Errorf("%s: %v", got.body, err)
	}
	if batch.Reset && batch.Batch == 1 {
		clear(r.holds)
	}
	for _, row := range batch.Left {
		delete(r.holds, row.XXID)
	}
	for _, row := range batch.Entered {
		r.holds[row.XXID] = true
	}
}

func (r *receiver) decide(answer func(int, http.Header) (bool, int)) {
	r.Lock()
	defer r.Unlock()
	r.answer, r.requests = answer, nil
}

func (r *receiver) accept() { r.answerWith() }

// answerWith gives the next requests these statuses, and accepts the later ones.
func (r *receiver) answerWith(statuses ...int) {
	r.decide(func(n int, _ http.Header) (bool, int) {
		if n > len(statuses) {
			return true, http.StatusOK
		}
		return statuses[n-1] == http.StatusOK, statuses[n-1]
	})
}

func (r *receiver) received() []request {
	r.Lock()
	defer r.Unlock()
	return slices.Clone(r.requests)
}

func (r *receiver) members() []string {
	r.Lock()
	defer r.Unlock()
	return slices.Sorted(maps.Keys(r.holds))
}

func (r *receiver) batchNumbers(key string) (numbers []string) {
	for _, got := range r.received() {
		numbers = append(numbers, strings.TrimPrefix(got.key(), key+"-"))
	}
	return numbers
}

func TestWebhookReceivesChangesInSignedBatches(t *testing.T) {
	t.Setenv("CRM_TOKEN", "the-token")
	t.Setenv("CRM_KEY", "the-key")
	r := newReceiver(t)
	p := newProject(t, "{audience: target, send: changes, with: [member], webhook: {url: %q, batch: 2, token_env: CRM_TOKEN, signing_key_env: CRM_KEY}}", r.url)
	p.run("7 8 9")
	p.deliver(plainly, delivery.Delivered)
	r.accept()
	p.run("007 12345678901234567890 8 9")
	receipt := p.deliver(plainly, delivery.Delivered)

	head := fmt.Sprintf(`{"version":1,"delivery":"crm","key":%q,"sequence":2,"send":"changes","entity":"user","run":%q,"day":"2024-03-03",`, receipt.Key, p.last.ID)
	want := []string{
		head + `"batch":1,"batches":2,"left":[{"xxid":"7"}],"entered":[{"xxid":"007","member":"of 007"}]}`,
		head + `"batch":2,"batches":2,"left":[],"entered":[{"xxid":"12345678901234567890","member":"of 12345678901234567890"}]}`,
	}
	p.equal("batches", r.batchNumbers(receipt.Key), "[1 2]")
	for i, got := range r.received() {
		p.equal("body", got.body, want[i])
		p.equal("token", got.header.Get("Authorization"), "Bearer the-token")
		stamp, signature, _ := strings.Cut(strings.TrimPrefix(got.header.Get("Winnow-Signature"), "t="), ",v1=")
		mac := hmac.New(sha256.New, []byte("the-key"))
		mac.Write([]byte(stamp + "." + got.body))
		p.equal("signature", signature, fmt.Sprintf("%x", mac.Sum(nil)))
	}
	p.deliver(plainly, delivery.Unchanged)
	p.equal("requests after a repeat", len(r.received()), 2)
}

func TestWebhookRetriesAndResumesUnderOneKey(t *testing.T) {
	r := newReceiver(t)
	p := newProject(t, "{audience: target, send: changes, webhook: {url: %q, batch: 1, attempts: 3, backoff: 1ms}}", r.url)
	p.run("a b c")

	r.answerWith(503, 429, 200, 500, 500, 500)
	failed := p.deliver(plainly, delivery.Failed, "batch 2 of 3", "500 Internal Server Error", "after 3 attempts")
	p.equal("batches", r.batchNumbers(failed.Key), "[1 1 1 2 2 2]")

	r.answerWith(400)
	p.deliver(plainly, delivery.Failed, `400 Bad Request: "about /"`)
	p.equal("batches after a refusal that will not pass", r.batchNumbers(failed.Key), "[2]")

	r.decide(func(_ int, header http.Header) (bool, int) {
		header.Set("Retry-After", "301")
		return false, 429
	})
	p.deliver(plainly, delivery.Failed, "5m1s")
	p.equal("batches after too long a Retry-After", r.batchNumbers(failed.Key), "[2]")

	r.decide(func(n int, header http.Header) (bool, int) {
		header.Set("Retry-After", "1")
		return n > 1, map[bool]int{false: 429, true: 202}[n > 1]
	})
	p.equal("key", p.deliver(plainly, delivery.Delivered).Key, failed.Key)
	p.equal("batches", r.batchNumbers(failed.Key), "[2 2 3]")
	if got := r.received(); got[1].at.Sub(got[0].at) < time.Second {
		t.Error("Retry-After was not waited for")
	}
	p.equal("members", r.members(), "[a b c]")
}

// Requests are lost, or applied with their answers lost, and some deliveries are overtaken by the next run.
func TestReceiverEndsWithTheAudienceWhateverFails(t *testing.T) {
	random, faults, r := rand.New(rand.NewPCG(1, 2)), rand.New(rand.NewPCG(3, 4)), newReceiver(t)
	p := newProject(t, "{audience: target, send: changes, webhook: {url: %q, batch: 2, attempts: 1}}", r.url)
	r.decide(func(int, http.Header) (bool, int) {
		if faults.IntN(4) > 0 {
			return true, http.StatusOK
		}
		return faults.IntN(2) == 0, []int{0, 500}[faults.IntN(2)]
	})
	var overtaken, compared int
	for day := range 12 {
		var members []string
		for _, id := range strings.Fields("0 007 1 2 3 4 5 6 7 8 a b c d e f") {
			if random.IntN(2) == 0 {
				members = append(members, id)
			}
		}
		p.run(strings.Join(members, " "))
		receipt := p.try(allowing)
		for tries := 0; receipt.Status == delivery.Failed && day%3 == 2 && tries < 100; tries++ {
			receipt = p.try(allowing)
		}
		if receipt.Status != delivery.Delivered {
			overtaken++
			continue
		}
		compared++
		p.equal(fmt.Sprint("members on day ", day), r.members(), members)
	}
	if overtaken < 2 || compared < 4 {
		t.Errorf("%d deliveries were overtaken and %d compared, which is too few", overtaken, compared)
	}
}

func TestSecretsStayOutOfErrorsAndRedirectsAreNotFollowed(t *testing.T) {
	r, elsewhere := newReceiver(t), newReceiver(t)
	p := newProject(t, "{audience: target, webhook: {url_env: CRM_URL, token_env: CRM_TOKEN, attempts: 1}}")
	p.run("a")
	p.deliver(plainly, delivery.Failed, "CRM_URL is not set", "CRM_TOKEN is not set")

	t.Setenv("CRM_URL", r.url+"/hush")
	t.Setenv("CRM_TOKEN", "hush")
	for status, cause := range map[int]string{401: "401 Unauthorized", 307: "redirects are not followed", 0: "batch 1 of 1"} {
		r.decide(func(_ int, header http.Header) (bool, int) {
			header.Set("Location", elsewhere.url)
			return false, status
		})
		if receipt := p.deliver(plainly, delivery.Failed, cause); strings.Contains(receipt.Error, "hush") {
			t.Errorf("the error shows a secret: %s", receipt.Error)
		}
	}
	p.equal("requests elsewhere", len(elsewhere.received()), 0)
	listed, err := p.app.Deliveries.List(t.Context())
	p.must(err)
	p.equal("destination", listed[0].To, "$CRM_URL")
	p.equal("pending", listed[0].Pending, true)
}
