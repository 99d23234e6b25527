package pipelines_test

import (
	"context"
	"fmt"
	"log"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/winnow-project/winnow/pipelines"
)

func init() { register.Function1x0(greet) }

func greet(name string) { fmt.Println("Hello,", name) }

// Run takes any graph to any of Winnow's runners.
func ExampleRun() {
	err := pipelines.Run(context.Background(), pipelines.Runner{Name: "direct"}, func(s beam.Scope) {
		beam.ParDo0(s, greet, beam.Create(s, "Beam"))
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: Hello, Beam
}
