package kvrocks_test

import (
	"context"
	"fmt"
	"log"

	"github.com/winnow-project/winnow/table/store/kvrocks"
)

func ExampleOpen() {
	ctx := context.Background()
	s, err := kvrocks.Open(ctx, kvrocks.Options{Addresses: []string{"127.0.0.1:6666"}, Name: "video"})
	if err != nil {
		log.Fatal(err)
	}
	defer s.Close()
	_, end, err := s.Bounds(ctx)
	fmt.Println(end, err)
}
