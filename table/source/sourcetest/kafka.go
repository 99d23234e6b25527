package sourcetest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/winnow-project/winnow/internal/testenv"
)

// KafkaVariable is the environment variable that holds the folder of Kafka's jars. See scripts/install-kafka.
const KafkaVariable = "WINNOW_KAFKA"

// Kafka is one broker in KRaft mode, which is its own controller.
type Kafka struct {
	Process
	// Address takes plain connections. SecureAddress takes TLS and SASL, and MutualAddress TLS with a client's certificate.
	Address, SecureAddress, MutualAddress string
	Password                              string // of User
	// Certificate is a PEM file with a key. It vouches for the broker, and the broker trusts it.
	Certificate string
}

const kafkaProperties = `process.roles=broker,controller
node.id=1
controller.quorum.voters=1@%[4]s
controller.listener.names=CONTROLLER
listeners=PLAIN://%[1]s,SECURE://%[2]s,MUTUAL://%[3]s,CONTROLLER://%[4]s
advertised.listeners=PLAIN://%[1]s,SECURE://%[2]s,MUTUAL://%[3]s
listener.security.protocol.map=PLAIN:PLAINTEXT,SECURE:SASL_SSL,MUTUAL:SSL,CONTROLLER:PLAINTEXT
inter.broker.listener.name=PLAIN
log.dirs=%[5]s
ssl.keystore.type=PEM
ssl.keystore.location=%[6]s
ssl.truststore.type=PEM
ssl.truststore.location=%[6]s
listener.name.mutual.ssl.client.auth=required
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
listener.name.secure.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_%[7]s="%[8]s";
listener.name.secure.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.secure.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
auto.create.topics.enable=false
offsets.topic.replication.factor=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
num.network.threads=1
num.io.threads=2
log.cleaner.backoff.ms=200
log.cleaner.dedupe.buffer.size=4194304
broker.heartbeat.interval.ms=250
broker.session.timeout.ms=4000
controller.quorum.election.timeout.ms=200
`

// StartKafka starts a new broker in dir.
func StartKafka(jars, dir string) (*Kafka, error) {
	addresses, err := testenv.FreeAddresses(4)
	if err != nil {
		return nil, err
	}
	k := &Kafka{Address: addresses[0], SecureAddress: addresses[1], MutualAddress: addresses[2], Password: rand.Text()}
	if k.Certificate, err = writeCertificate(dir); err != nil {
		return nil, err
	}
	properties := filepath.Join(dir, "server.properties")
	err = os.WriteFile(properties, fmt.Appendf(nil, kafkaProperties,
		addresses[0], addresses[1], addresses[2], addresses[3], filepath.Join(dir, "data"), k.Certificate, User, k.Password), 0o600)
	if err != nil {
		return nil, err
	}
	java := []string{
		"java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-Djava.net.preferIPv4Stack=true",
		"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-Djava.io.tmpdir=" + dir, "-cp", filepath.Join(jars, "*"),
	}
	scram := fmt.Sprintf("=[name=%s,password=%s]", User, k.Password)
	err = runOnce(slices.Concat(java, []string{
		"kafka.tools.StorageTool", "format", "--config", properties, "--cluster-id", "d2lubm93LXRlc3RzLTAwMQ",
		"--add-scram", "SCRAM-SHA-256" + scram, "--add-scram", "SCRAM-SHA-512" + scram,
	})...)
	if err != nil {
		return nil, err
	}
	k.dir, k.command = dir, append(java, "kafka.Kafka", properties)
	k.ready = func() error {
		return k.Admin(func(ctx context.Context, admin *kadm.Client) error {
			ctx, cancel := context.WithTimeout(ctx, time.Second)
			defer cancel()
			brokers, err := admin.ListBrokers(ctx)
			if err == nil && len(brokers) == 0 {
				err = errors.New("the broker has not registered")
			}
			return err
		})
	}
	return k, k.Start()
}

// Connect returns a client of the plain listener.
func (k *Kafka) Connect(options ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(append(options, kgo.SeedBrokers(k.Address), kgo.MetadataMinAge(50*time.Millisecond), kgo.DisableClientMetrics())...)
}

// Admin lends out an administrator's client.
func (k *Kafka) Admin(use func(context.Context, *kadm.Client) error) error {
	client, err := k.Connect()
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(context.Background(), startLimit)
	defer cancel()
	return use(ctx, kadm.NewClient(client))
}

// CreateTopic returns once every partition of a new topic has a leader.
func (k *Kafka) CreateTopic(name string, partitions int32) error {
	return k.Admin(func(ctx context.Context, admin *kadm.Client) error {
		for ctx.Err() == nil {
			// A broker that was starved of time counts as away until its next heartbeat.
			_, err := admin.CreateTopic(ctx, partitions, 1, nil, name)
			if err != nil && !errors.Is(err, kerr.TopicAlreadyExists) && !errors.Is(err, kerr.InvalidReplicationFactor) {
				return err
			}
			if ends, err := admin.ListEndOffsets(ctx, name); err == nil && ends.Error() == nil && len(ends[name]) == int(partitions) {
				return nil
			}
			time.Sleep(20 * time.Millisecond)
		}
		return ctx.Err()
	})
}
