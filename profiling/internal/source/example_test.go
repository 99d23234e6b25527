package source_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/winnow-project/winnow/profiling/internal/source"
	"github.com/winnow-project/winnow/progress"
	"github.com/winnow-project/winnow/schema/config"
)

func Example() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	_ = os.WriteFile(filepath.Join(dir, "orders.csv"), []byte("user,day\n007,2024-03-09\n"), 0o600)
	project, _ := config.Parse(dir, []byte("sources: {orders: {path: orders.csv, date: day}}"))

	files, _ := source.List(ctx, project, "orders")
	orders, _ := source.Resolve(ctx, project, "orders", files, progress.Discard{})
	session, _ := source.Open(ctx, project.Timezone, source.Limits(project), map[string]*source.Source{"orders": orders})
	defer session.Close()
	fmt.Println(session.Columns(ctx, "orders"))
	expected := source.Expectation{Source: "orders", Day: time.Date(2024, 3, 10, 0, 0, 0, 0, time.UTC), Columns: []string{"day"}, Declared: true}
	counts, _ := session.CountDays(ctx, expected, nil)
	fmt.Println(expected.Judge(counts))
	// Output:
	// [{user VARCHAR} {day DATE}] <nil>
	// [] source orders does not reach the run's day, 2024-03-10: its newest day up to then is 2024-03-09. Wait for the data, or use 2024-03-09 as the date. If the day really has no rows, add it to sources.orders.gaps
}
