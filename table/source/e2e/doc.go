// Package e2e tests the winnow binary against real MariaDB, MySQL and Kafka servers. scripts/test-sources runs it.
package e2e
