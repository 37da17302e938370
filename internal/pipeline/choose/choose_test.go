package choose_test

import (
	"cmp"
	"errors"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/pipeline/choose"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/target"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
)

type (
	sources = []*input.Source
	modules = []*input.Module
)

func TestTargets(t *testing.T) {
	for name, c := range map[string]struct {
		archs, defaultArch string
		emit               target.Format // PTX if empty
		cuda               string        // 13.0 if empty
		modules            modules
		sources            sources

		want, warns, fails string
	}{
		"nothing says":                        {want: "sm_70"},
		"a named one beats the default":       {archs: "sm_80", defaultArch: "sm_90", want: "sm_80"},
		"the default beats the inputs":        {defaultArch: "sm_80", modules: modules{ptxFile(t, "7.8", "sm_90", false)}, want: "sm_80"},
		"the highest among the inputs":        {modules: modules{ptxFile(t, "7.8", "sm_90", true), ptxFile(t, "7.8", "sm_80", false)}, want: "sm_90"},
		"no input lowers the baseline":        {modules: modules{ptxFile(t, "7.8", "sm_52", false)}, want: "sm_70"},
		"rustc's default is no choice":        {defaultArch: "sm_30", want: "sm_70"},
		"rustc's default ignores archives":    {defaultArch: "sm_30", modules: modules{ptxFile(t, "7.8", "sm_90", true), ptxFile(t, "7.8", "sm_80", false)}, want: "sm_80"},
		"named ones are sorted, once each":    {archs: "compute_90 sm_90 sm_80 sm_90", emit: target.ToFatbin, want: "sm_80 sm_90 compute_90"},
		"a device link leaves PTX out":        {archs: "sm_80 compute_90", emit: target.ToObject, want: "sm_80"},
		"a device link for PTX alone":         {archs: "compute_90", emit: target.ToStaticLib, want: "sm_90"},
		"PTX holds one":                       {archs: "sm_80 sm_90", fails: "--emit ptx holds one architecture, and 2 are asked for"},
		"a cubin is not PTX":                  {archs: "compute_90", emit: target.ToCubin, fails: "use --arch sm_90"},
		"a name that is none":                 {archs: "gfx90a", fails: "gfx90a"},
		"PTX needs no toolkit":                {archs: "sm_52", cuda: "none", want: "sm_52"},
		"a cubin needs a toolkit":             {emit: target.ToCubin, cuda: "none", fails: "--emit cubin needs its tools"},
		"the baseline is raised to suit":      {emit: target.ToCubin, want: "sm_75", warns: "linking for sm_75, the oldest that CUDA 13.0 builds for, in place of sm_70"},
		"an older toolkit has the baseline":   {emit: target.ToCubin, cuda: "12.4", want: "sm_70"},
		"a default gets its new name":         {defaultArch: "sm_101", emit: target.ToCubin, want: "sm_110", warns: "CUDA 13.0's name for that GPU"},
		"a named one is never raised":         {archs: "sm_70", emit: target.ToCubin, fails: "builds for sm_75 and later, not sm_70"},
		"a named one is never renamed":        {archs: "sm_101", emit: target.ToCubin, fails: "that GPU is sm_110"},
		"a fatbin's PTX may be of any age":    {archs: "compute_70 sm_80", emit: target.ToFatbin, want: "compute_70 sm_80"},
		"every unsuited one is reported":      {archs: "sm_120 sm_121", emit: target.ToFatbin, cuda: "12.4", fails: "sm_120 help: name CUDA 12.8 or later with --cuda-path CUDA 12.4 at /cuda (from PATH) does not know sm_121"},
		"all that the sources share":          {emit: target.ToObject, sources: sources{source(t, "a.o", "sm_75 sm_80 sm_90"), source(t, "b.o", "sm_80 sm_90")}, want: "sm_80 sm_90"},
		"a cubin takes the newest shared":     {emit: target.ToCubin, sources: sources{source(t, "a.o", "sm_80 sm_90")}, want: "sm_90"},
		"sources beat rustc's default":        {defaultArch: "sm_30", emit: target.ToCubin, sources: sources{source(t, "a.o", "sm_80")}, want: "sm_80"},
		"a cubin runs on later minors":        {emit: target.ToObject, sources: sources{source(t, "a.o", "sm_80"), source(t, "b.o", "sm_86")}, want: "sm_86"},
		"machine code comes before PTX":       {emit: target.ToObject, sources: sources{source(t, "a.o", "sm_80 compute_80"), source(t, "b.o", "sm_80 sm_90")}, want: "sm_80"},
		"PTX is the last resort":              {emit: target.ToObject, sources: sources{source(t, "a.o", "sm_80 compute_80"), source(t, "b.o", "sm_90")}, want: "sm_90"},
		"a file of PTX raises the sources":    {modules: modules{ptxFile(t, "7.8", "sm_90", false)}, sources: sources{source(t, "a.o", "compute_80")}, want: "sm_90"},
		"what CUDA has dropped is refused":    {emit: target.ToObject, sources: sources{source(t, "a.o", "sm_70 sm_80")}, fails: "builds for sm_75 and later, not sm_70"},
		"so is that alone":                    {emit: target.ToObject, sources: sources{source(t, "a.o", "sm_70 compute_70")}, fails: "builds for sm_75 and later, not sm_70"},
		"PTX that CUDA has dropped is raised": {emit: target.ToObject, sources: sources{source(t, "a.o", "compute_70")}, want: "sm_75", warns: "in place of sm_70"},
		"what rustc was given is not raised":  {defaultArch: "sm_61", emit: target.ToCubin, fails: "builds for sm_75 and later, not sm_61"},
		"a member narrows the choice":         {emit: target.ToObject, sources: sources{source(t, "a.o", "sm_80 sm_90"), member(t, "sm_80")}, want: "sm_80"},
		"a member cannot prevent the link":    {emit: target.ToObject, sources: sources{source(t, "a.o", "sm_90"), member(t, "sm_80")}, want: "sm_90"},
		"sources that share none":             {emit: target.ToObject, sources: sources{source(t, "a.o", "sm_80"), source(t, "b.o", "sm_80"), source(t, "c.o", "sm_90")}, fails: "share no architecture a.o has sm_80 c.o has sm_90"},
		"machine code cannot be made to PTX":  {sources: sources{source(t, "a.o", "sm_80")}, fails: "machine code cannot be linked into PTX"},
	} {
		t.Run(name, func(t *testing.T) {
			var log diag.Log
			request := choose.Request{Archs: strings.Fields(c.archs), DefaultArch: c.defaultArch, Emit: cmp.Or(c.emit, target.ToPTX), Toolkit: ofRelease(cmp.Or(c.cuda, "13.0"))}
			targets, err := choose.Targets(t.Context(), &input.Set{Modules: c.modules, Sources: c.sources}, request, &log)
			checkError(t, err, c.fails)
			checkSaid(t, "warning", log.Warnings(), c.warns)
			if err != nil {
				return
			}
			var got []string
			for _, chosen := range targets {
				got = append(got, chosen.Arch.String())
				if chosen.Named != (c.archs != "") || chosen.Unproven {
					t.Errorf("got %+v for --arch %q", chosen, c.archs)
				}
			}
			if strings.Join(got, " ") != c.want {
				t.Errorf("got %q, want %s", got, c.want)
			}
		})
	}
}

func TestAnUnknownArchitectureIsJudgedByPtxasUnlessSomethingElseWill(t *testing.T) {
	const future = "sm_990"
	accepts := cuda.NewFinder(installed(t, "13.0", "exit 0", "ptxas"))
	refuses := cuda.NewFinder(installed(t, "13.0", `echo "Value '$1' is not defined for option 'gpu-name'" >&2; exit 1`, "ptxas"))
	bitcode, older, same := &input.Module{Bitcode: new(llvmir.Module)}, ptxFile(t, "7.8", "sm_90", false), ptxFile(t, "9.0", future, false)
	for name, c := range map[string]struct {
		request choose.Request
		module  *input.Module
		version target.PTX
		fails   string
	}{
		"ptxas takes it, and gives the version": {request: choose.Request{Emit: target.ToPTX, Toolkit: accepts}, module: older, version: target.PTX{Major: 9}},
		"ptxas refuses it":                      {request: choose.Request{Emit: target.ToPTX, Toolkit: refuses}, module: older, fails: `unknown architecture "sm_990", which CUDA 13.0`},
		"there is no ptxas":                     {request: choose.Request{Emit: target.ToPTX, Toolkit: ofRelease("")}, module: older, fails: "no ptxas to ask"},
		"an input is for it":                    {request: choose.Request{Emit: target.ToPTX, Toolkit: refuses}, module: same},
		"that input is to be assembled":         {request: choose.Request{Emit: target.ToCubin, Toolkit: refuses}, module: same, fails: "refuses"},
		"that input gives the version":          {request: choose.Request{Emit: target.ToCubin, Toolkit: accepts}, module: same},
		"LLVM will judge it":                    {request: choose.Request{Emit: target.ToPTX, Toolkit: refuses}, module: bitcode},
		"a dry run has no LLVM":                 {request: choose.Request{Emit: target.ToPTX, Toolkit: refuses, DryRun: true}, module: bitcode, fails: "refuses"},
		"a report assembles":                    {request: choose.Request{Emit: target.ToPTX, Toolkit: refuses, Report: true}, module: bitcode, fails: "refuses"},
	} {
		t.Run(name, func(t *testing.T) {
			c.request.Archs = []string{future}
			got, err := choose.Targets(t.Context(), &input.Set{Modules: modules{c.module}}, c.request, new(diag.Log))
			checkError(t, err, c.fails)
			if want := (choose.Target{Arch: target.Arch{SM: 990}, Named: true, Unproven: true, PTX: c.version}); err == nil && (len(got) != 1 || got[0] != want) {
				t.Errorf("got %+v, want %+v", got, want)
			}
		})
	}
}

func TestOnlyAnUnnamedTargetIsRaised(t *testing.T) {
	toolkit, _ := ofRelease("13.0")()
	for _, named := range []bool{false, true} {
		err := choose.Target{Arch: target.Arch{SM: 70}, Named: named}.Suit(toolkit)
		if raise, raised := errors.AsType[*choose.Raise](err); err == nil || raised == named || raised && raise.To != (target.Arch{SM: 75}) {
			t.Errorf("named %t: got %#v", named, err)
		}
	}
}
