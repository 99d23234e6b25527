package config_test

import (
	"fmt"
	"log"

	"github.com/winnow-project/winnow/schema/config"
)

func ExampleParse() {
	project, err := config.Parse(".", []byte(`
timezone: Asia/Shanghai
tables:
  film: {proto: film.proto, message: Film, id: id}
`))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(project.Location, project.Tables["film"].Message)
	// Output: Asia/Shanghai Film
}
