//go:build linux

// Bench replays rustc's linker command line for each benchmark program against
// ptxlink and its peers, and writes a Markdown report and an SVG chart.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"syscall"
	"time"

	"github.com/ptxlink/ptxlink/internal/testenv/kernels"
	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
)

type options struct {
	kernels, profiles, peers, extras *regexp.Regexp

	out   string
	limit time.Duration
}

func parseFlags() options {
	var o options
	filter := func(field **regexp.Regexp, name, usage string) {
		*field = regexp.MustCompile("")
		flag.Func(name, usage+" that match this `regexp` (default all)", func(value string) (err error) {
			*field, err = regexp.Compile(value)
			return err
		})
	}
	filter(&o.kernels, "kernels", "the programs")
	filter(&o.profiles, "profiles", "those of release and debug")
	filter(&o.peers, "peers", "those of "+incumbentName+", "+scriptName+" and "+wrapperName)
	filter(&o.extras, "extras", "those of floor and threads")
	flag.StringVar(&o.out, "out", "build/bench", "the `folder` for report.md and chart.svg")
	flag.DurationVar(&o.limit, "limit", 2*time.Minute, "how long one link may take")
	flag.Parse()
	return o
}

func main() {
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, parseFlags())
	stop()
	if err != nil {
		log.Fatal("bench: ", err)
	}
}

func run(ctx context.Context, o options) error {
	linkers, err := findLinkers(o.peers)
	if err != nil {
		return err
	}
	r := report{linkers: linkers}
	for _, profile := range []kernels.Profile{kernels.Release, kernels.Debug} {
		if !o.profiles.MatchString(profile.Name) {
			continue
		}
		t, err := measureTable(ctx, o, linkers, profile)
		if err != nil {
			return err
		}
		r.tables = append(r.tables, t)
	}
	if o.extras.MatchString("floor") {
		if r.floor, err = measureFloor(ctx, o); err != nil {
			return err
		}
	}
	if o.extras.MatchString("threads") {
		if r.threads, err = measureThreads(ctx, o, linkers[0]); err != nil {
			return err
		}
	}

	files := map[string]string{"report.md": r.markdown()}
	if len(r.tables) > 0 {
		files["chart.svg"] = chart(linkers, r.tables[0])
	}
	fmt.Print(files["report.md"])
	log.Printf("wrote %s", filepath.Join(o.out, "{report.md,chart.svg}"))
	return errors.Join(toolchain.WriteFiles(o.out, files), r.ownFailures())
}

func measureTable(ctx context.Context, o options, linkers []linker, profile kernels.Profile) (table, error) {
	t := table{profile: profile.Name}
	programs, err := kernels.All()
	if err != nil {
		return t, err
	}
	for _, p := range programs {
		if !p.Benchmark || !o.kernels.MatchString(p.Name) {
			continue
		}
		build, err := replayable(p, profile)
		if err != nil {
			return t, err
		}
		r := row{name: p.Name, generated: p.Generated}
		for _, l := range linkers {
			limit := o.limit
			if slowest := r.slowestPeer(); l.name == wrapperName && slowest > 0 {
				limit = max(slowest, 2*time.Second) // past this it is last, by however much
			}
			res, err := measure(ctx, l.job(build), limit)
			if err != nil {
				return t, err
			}
			log.Printf("%-8s %-16s %-21s %s", profile.Name, p.Name, l.name, res.timeText())
			r.results = append(r.results, res)
		}
		t.rows = append(t.rows, r)
	}
	return t, nil
}
