package config

import "errors"

// MaxKvrocksPartitions keeps log positions short.
const MaxKvrocksPartitions = 1024

// Kvrocks puts a table in Apache Kvrocks instead of the embedded store.
type Kvrocks struct {
	// Addresses are a single node, or any nodes of a cluster.
	Addresses   []string  `yaml:"addresses"`
	PasswordEnv string    `yaml:"password_env"`
	TLS         ClientTLS `yaml:"tls"`
	// Name tells the table from others on the same servers. It defaults to the table's name.
	Name string `yaml:"name"`
	// Partitions applies when the store is created.
	Partitions int `yaml:"partitions"`
}

// CheckStore validates a table's choice of store.
func (p *Project) CheckStore(table string) error {
	k, at := p.Tables[table].Kvrocks, Key("tables", table, "kvrocks")
	if k == nil {
		return nil
	}
	var m mistakes
	m.unless(len(k.Addresses) > 0, at, "give the nodes, as addresses: [HOST:PORT]")
	for _, address := range k.Addresses {
		m.address(at.Key("addresses"), address)
	}
	m.connection(at, k.TLS)
	m.unless(k.Name == "" || validName.MatchString(k.Name), at.Key("name"), "a name has only letters, digits, _, . and -")
	m.unless(k.Partitions >= 0 && k.Partitions <= MaxKvrocksPartitions, at.Key("partitions"), "choose from 1 to %d", MaxKvrocksPartitions)
	return errors.Join(m...)
}
