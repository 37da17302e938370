package ptx_test

import (
	"fmt"
	"log"

	"github.com/ptxlink/ptxlink/ptx"
)

func Example() {
	app, err := ptx.Parse([]byte(`.version 7.8
.target sm_90
.extern .func pause();
.visible .entry step() { call pause, (); ret; }`))
	if err != nil {
		log.Fatal(err)
	}
	library, err := ptx.Parse([]byte(`.version 8.0
.target sm_75
.visible .func pause() { nanosleep.u32 100; ret; }
.visible .func unused() { ret; }`))
	if err != nil {
		log.Fatal(err)
	}
	linked, err := ptx.Link([]ptx.Input{{Name: "app", Module: app}, {Name: "library", Module: library}}, ptx.LinkOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(linked.Version, linked.Target)
	for _, s := range linked.Symbols {
		fmt.Println(s.Signature(), "from", s.Origin)
	}
	// Output:
	// 8.0 sm_90
	// .entry step() from app
	// .func pause() from library
}
