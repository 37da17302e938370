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
	"slices"
	"syscall"
	"time"

	"github.com/ptxlink/ptxlink/internal/testenv/kernels"
	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
)

type options struct {
	kernels, profiles, peers, extras, shapes *regexp.Regexp

	out   string
	limit time.Duration

	llvm         int // a release of LLVM to time ptxlink with too, or 0
	quick        bool
	cubin, debug bool
	baseline     string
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
	filter(&o.extras, "extras", "those of cubins, growth, floor and threads")
	filter(&o.shapes, "shapes", "for growth, the shapes")
	flag.StringVar(&o.out, "out", "build/bench", "the `folder` for report.md and chart.svg")
	flag.DurationVar(&o.limit, "limit", 2*time.Minute, "how long one link may take")
	flag.IntVar(&o.llvm, "llvm", 0, "also time ptxlink with this `release` of LLVM, such as 23")
	flag.BoolVar(&o.quick, "quick", false, "only compare ptxlink with -baseline, or with itself on -llvm")
	flag.BoolVar(&o.cubin, "cubin", false, "for -quick, link to a cubin in place of PTX")
	flag.BoolVar(&o.debug, "debug", false, "for -quick, link debug builds in place of release ones")
	flag.StringVar(&o.baseline, "baseline", "", "for -quick, another ptxlink `binary`; it uses rustc's LLVM")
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
	if o.quick {
		return compareQuickly(ctx, o)
	}
	if o.baseline != "" {
		return errors.New("-baseline needs -quick")
	}
	linkers, err := findLinkers(o.peers, o.llvm)
	if err != nil {
		return err
	}
	r := report{linkers: linkers}
	for _, profile := range []kernels.Profile{kernels.Release, kernels.Debug} {
		if !o.profiles.MatchString(profile.Name) {
			continue
		}
		for _, cargo := range []bool{false, true} {
			t, err := measureTable(ctx, o, linkers, profile, cargo)
			if err != nil {
				return err
			} else if len(t.rows) > 0 {
				r.tables = append(r.tables, t)
			}
		}
	}
	if o.extras.MatchString("growth") {
		if r.growth, err = measureGrowth(ctx, o, linkers); err != nil {
			return err
		}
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

// programs lists those of the benchmark set that are wanted.
func (o options) programs() ([]kernels.Program, error) {
	all, err := kernels.All()
	return slices.DeleteFunc(all, func(p kernels.Program) bool { return !p.Benchmark || !o.kernels.MatchString(p.Name) }), err
}

// measureTable times the programs that cargo builds, or the others.
func measureTable(ctx context.Context, o options, linkers []linker, profile kernels.Profile, cargo bool) (table, error) {
	t := table{profile: profile.Name}
	if cargo {
		t.profile += ", public crates"
	}
	programs, err := o.programs()
	if err != nil {
		return t, err
	}
	for _, p := range slices.DeleteFunc(programs, func(p kernels.Program) bool { return p.Cargo != cargo }) {
		r, err := measureRow(ctx, o, linkers, p, profile)
		if err != nil {
			return t, err
		}
		t.rows = append(t.rows, r)
	}
	return t, nil
}

func measureRow(ctx context.Context, o options, linkers []linker, p kernels.Program, profile kernels.Profile) (row, error) {
	r := row{name: p.Name, generated: p.Generated}
	build, err := p.Build(profile)
	if err != nil {
		return r, err
	}
	dir, err := os.MkdirTemp("", "ptxlink-row")
	if err != nil {
		return r, err
	}
	defer os.RemoveAll(dir)
	for _, l := range linkers {
		limit, j := o.limit, l.job(build)
		if fastest := r.fastestPeer(); l.name == wrapperName && fastest > 0 {
			limit = max(fastest, time.Second) // past this it is not the fastest, by however much
		}
		j.keep = filepath.Join(dir, l.name+".ptx")
		res, err := measure(ctx, j, limit)
		if err != nil {
			return r, err
		}
		log.Printf("%-8s %-16s %-21s %s", profile.Name, p.Name, l.name, res.timeText())
		r.results = append(r.results, res)
	}
	peer := slices.IndexFunc(linkers, func(l linker) bool { return l.name == incumbentName })
	if o.extras.MatchString("cubins") && peer >= 0 && r.results[peer].ok() && (profile == kernels.Release || p.Cargo) {
		r.cubin, err = measureCubin(ctx, o, linkers[0], p, profile, dir, r.results[peer])
	}
	return r, err
}
