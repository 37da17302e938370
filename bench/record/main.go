// Record compiles the programs under testdata/kernels and writes rustc's linker
// command line for each as a response file, for profiling or debugging one link:
//
//	go run ./bench/record [REGEXP]
//	ptxlink @$HOME/.cache/ptxlink-dev/links/sorting.release -o sorting.ptx
package main

import (
	"flag"
	"fmt"
	"log"
	"regexp"

	"github.com/ptxlink/ptxlink/internal/testenv/kernels"
	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	filter, err := regexp.Compile(flag.Arg(0))
	if err != nil {
		log.Fatal(err)
	}
	programs, err := kernels.All()
	if err != nil {
		log.Fatal(err)
	}
	for _, p := range programs {
		for _, profile := range []kernels.Profile{kernels.Release, kernels.Debug} {
			if name := p.Name + "." + profile.Name; filter.MatchString(name) {
				if err := record(name, p, profile); err != nil {
					log.Print(err)
				}
			}
		}
	}
}

func record(name string, p kernels.Program, profile kernels.Profile) error {
	b, err := p.Build(profile)
	if err != nil {
		return err
	}
	fmt.Println(toolchain.Cache("links", name))
	return toolchain.WriteFiles(toolchain.Cache("links"), map[string]string{name: b.ResponseFile()})
}
