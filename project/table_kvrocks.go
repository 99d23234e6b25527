package project

import (
	"cmp"
	"context"
	"fmt"

	"github.com/redis/go-redis/v9/logging"

	"github.com/winnow-project/winnow/table/source"
	"github.com/winnow-project/winnow/table/store"
	"github.com/winnow-project/winnow/table/store/kvrocks"
)

// The client would also print the errors that it returns.
func init() { logging.Disable() }

func (a *App) openKvrocks(ctx context.Context, table string) (store.Store, error) {
	if err := a.Project.CheckStore(table); err != nil {
		return nil, err
	}
	declared := a.Project.Tables[table].Kvrocks
	password, err := source.Secret(declared.PasswordEnv, "the Kvrocks password")
	if err != nil {
		return nil, fmt.Errorf("table %s: %w", table, err)
	}
	tls, err := source.TLS(declared.TLS, a.Project.Resolve)
	if err != nil {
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
