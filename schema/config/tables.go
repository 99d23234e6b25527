package config

// Table describes the rows of one table.
type Table struct {
	Proto   string `yaml:"proto"`
	Message string `yaml:"message"`
	ID      string `yaml:"id"`
	// IDFrom names the fields that, joined, make the id of a row that has none.
	IDFrom []string `yaml:"id_from"`
	// Families lists each family's top-level fields. Left out, one family holds every field.
	Families map[string][]string `yaml:"families"`
	// Required names the families without which a row is withheld from indexes.
	Required []string `yaml:"required"`
	// Layout describes an existing RocksDB that has one key per row.
	Layout *Layout `yaml:"layout"`
	// RangeRows overrides the most rows that a range, and so a shard, may hold.
	RangeRows int `yaml:"range_rows"`
	// Kvrocks is nil for a table in the embedded store.
	Kvrocks *Kvrocks `yaml:"kvrocks"`

	Streams `yaml:",inline"`
}

// Layout says how an existing RocksDB stores a row under one key.
type Layout struct {
	ColumnFamily string `yaml:"column_family"`
	Prefix       string `yaml:"prefix"`
	// ID is decimal, big-endian or text.
	ID string `yaml:"id"`
	// Value is protobuf or json.
	Value string `yaml:"value"`
}
