package project

import (
	"cmp"
	"context"
	"fmt"

	"github.com/winnow-project/winnow/table/source"
	"github.com/winnow-project/winnow/table/store"
	"github.com/winnow-project/winnow/table/store/kvrocks"
)

func (s *Tables) openKvrocks(ctx context.Context, table string) (store.Store, error) {
	if err := s.config.CheckStore(table); err != nil {
		return nil, err
	}
	declared := s.config.Tables[table].Kvrocks
	password, passwordErr := source.Secret(declared.PasswordEnv, "the Kvrocks password")
	tls, tlsErr := source.TLS(declared.TLS, s.config.Resolve)
	if err := cmp.Or(passwordErr, tlsErr); err != nil {
		return nil, fmt.Errorf("table %s: %w", table, err)
	}
	opened, err := kvrocks.Open(ctx, kvrocks.Options{
		Addresses: declared.Addresses, Password: password, TLS: tls, Name: cmp.Or(declared.Name, table), Partitions: declared.Partitions,
	})
	if err != nil {
		return nil, fmt.Errorf("table %s: %w", table, err)
	}
	return opened, nil
}
