// Package kafka feeds a table from a topic, and publishes a table's changes to one.
package kafka

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/winnow-project/winnow/schema/config"
	"github.com/winnow-project/winnow/table/source"
)

// requestTimeout bounds the client's own retries, so that a cluster which is down shows in the stream's status.
const requestTimeout = 15 * time.Second

// Topic is a topic, and how to reach it.
type Topic struct {
	config.Topic
	// Resolve completes the paths of TLS files.
	Resolve func(path string) string
}

func (t Topic) name() string { return t.Topic.Topic }

func (t Topic) connect(options ...kgo.Opt) (*kgo.Client, error) {
	options = append(options, kgo.SeedBrokers(t.Brokers...), kgo.ClientID("winnow"), kgo.DisableClientMetrics(),
		kgo.MetadataMinAge(250*time.Millisecond), kgo.RequestRetries(4))
	settings, err := source.TLS(t.TLS, t.Resolve)
	if err != nil {
		return nil, err
	}
	if settings != nil {
		options = append(options, kgo.DialTLSConfig(settings))
	}
	if t.SASL != nil {
		password, err := source.Password(t.SASL.Login)
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.SASL(mechanism(t.SASL.Mechanism, t.SASL.User, password)))
	}
	return kgo.NewClient(options...)
}

func mechanism(name, user, password string) sasl.Mechanism {
	switch strings.ToLower(name) {
	case "scram-sha-256":
		return scram.Auth{User: user, Pass: password}.AsSha256Mechanism()
	case "scram-sha-512":
		return scram.Auth{User: user, Pass: password}.AsSha512Mechanism()
	default:
		return plain.Auth{User: user, Pass: password}.AsMechanism()
	}
}

// survey is a topic as it is now.
type survey struct {
	// id tells the topic from an earlier one of its name. Older brokers have none.
	id string
	// first and end are each partition's offsets. Open transactions lie after the end.
	first, end []int64
}

func (t Topic) survey(ctx context.Context, client *kgo.Client) (survey, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	admin := kadm.NewClient(client)
	topics, err := admin.ListTopics(ctx, t.name())
	if err == nil {
		err = topics.Error()
	}
	if err != nil {
		return survey{}, err
	}
	var s survey
	if id := topics[t.name()].ID; id != (kadm.TopicID{}) {
		s.id = id.String()
	}
	list := func(offsets func(context.Context, ...string) (kadm.ListedOffsets, error)) ([]int64, error) {
		listed, err := offsets(ctx, t.name())
		if err == nil {
			err = listed.Error()
		}
		all := make([]int64, len(topics[t.name()].Partitions))
		for partition := 0; partition < len(all) && err == nil; partition++ {
			found, ok := listed.Lookup(t.name(), int32(partition))
			all[partition] = found.Offset
			if !ok {
				err = fmt.Errorf("partition %d reported no offset", partition)
			}
		}
		return all, err
	}
	if s.first, err = list(admin.ListStartOffsets); err == nil {
		s.end, err = list(admin.ListCommittedOffsets)
	}
	return s, err
}

// explain turns the cluster's refusals into stops.
func (t Topic) explain(err error) error {
	_, denied := errors.AsType[*kadm.AuthError](err)
	switch {
	case err == nil || source.Stops(err) || errors.Is(err, context.Canceled):
		return err
	case errors.Is(err, kerr.SaslAuthenticationFailed) || errors.Is(err, kerr.UnsupportedSaslMechanism) || errors.Is(err, kerr.IllegalSaslState):
		return source.Stopf("the broker refused the login (%w); check sasl.mechanism, sasl.user and the password", err)
	case denied || errors.Is(err, kerr.TopicAuthorizationFailed):
		return source.Stopf("the user may not use topic %s (%w); grant it Describe, and Read or Write", t.name(), err)
	case errors.Is(err, kerr.UnknownTopicOrPartition):
		return fmt.Errorf("the cluster has no topic %s; create it, or check the name", t.name())
	}
	return fmt.Errorf("topic %s at %s: %w", t.name(), strings.Join(t.Brokers, ","), err)
}
