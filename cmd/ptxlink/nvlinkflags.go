package main

import (
	"fmt"
	"strings"
	"sync"

	"github.com/spf13/pflag"
)

type nvlinkFlagRole int

const (
	notNvlink    nvlinkFlagRole = iota
	nvlinkShared                // nvcc has it too, with the same meaning
	nvlinkPassed                // it is for the real nvlink, which makes the last step
	nvlinkIgnored
	nvlinkTheirs // it asks for something other than a cubin
	nvlinkArch
	nvlinkOptionsFile
	nvlinkRegisters
)

// nvlinkFlags holds every flag in the --help of nvlink 12.4 to 13.5, and those that nvcc gives it, written as in nvccFlags.
var nvlinkFlags = map[nvlinkFlagRole]string{
	nvlinkShared:      "output-file,o= library,l= library-path,L= machine,m= m64 m32 Xptxas= maxrregcount= relocatable-link,r",
	nvlinkArch:        "arch=",
	nvlinkOptionsFile: "options-file,optf=",
	nvlinkRegisters:   "register-link-binaries=",
	nvlinkTheirs:      "help,h version,V dump-callgraph dump-callgraph-no-demangle emit-ptx gen-host-linker-script,ghls=",
	// LTO is done whenever an input needs it, with the toolkit's own NVVM.
	nvlinkIgnored: "dlto link-time-opt,lto nvvmpath= cpu-arch= host-ccbin= host-linker-options= shared report-arch",
	nvlinkPassed: `debug,g verbose,v verbose2,v2 disable-warnings,w warning-as-error,Werror extra-warnings,extrawarn disable-infos
		suppress-arch-warning suppress-debug-info suppress-stack-size-warning preserve-relocs keep-system-libraries
		kernels-used= variables-used= use-host-info ignore-host-info device-stack-protector= uidx-file,uidx= time=
		Xnvvm= Ofast-compile,Ofc= split-compile= split-compile-extended= link-as-tools-patch,astoolspatch nvvm-latest`,
}

type nvlinkFlag struct {
	role       nvlinkFlagRole
	long       string
	wantsValue bool
}

// lookUpNvlink takes any spelling with one dash or two.
func lookUpNvlink(flag string) nvlinkFlag {
	if !strings.HasPrefix(flag, "-") {
		return nvlinkFlag{}
	}
	return nvlinkSpellings()[strings.TrimLeft(flag, "-")]
}

var nvlinkSpellings = sync.OnceValue(func() map[string]nvlinkFlag {
	spellings := map[string]nvlinkFlag{}
	for role, flags := range nvlinkFlags {
		for entry := range strings.FieldsSeq(flags) {
			list, wantsValue := strings.CutSuffix(entry, "=")
			names := strings.Split(list, ",")
			for _, name := range names {
				spellings[name] = nvlinkFlag{role, "--" + names[0], wantsValue}
			}
		}
	}
	return spellings
})

// An nvlinkLine rewrites nvlink's command line for the link command.
type nvlinkLine struct {
	own *pflag.FlagSet

	args            []string
	registers       string // the file that is to list the modules
	isTheirs, quiet bool
	files           int // options files read
}

func (l *nvlinkLine) read(args []string, depth int) error {
	for len(args) > 0 {
		name, value, joined := strings.Cut(args[0], "=")
		flag := lookUpNvlink(name)
		if flag.role == notNvlink && len(args[0]) > 2 && (strings.HasPrefix(name, "-l") || strings.HasPrefix(name, "-L")) {
			flag, value, joined = lookUpNvlink(name[:2]), args[0][2:], true
		} else if flag.role == notNvlink && strings.HasPrefix(name, "-") {
			own := l.own.Lookup(strings.TrimPrefix(name, "--"))
			if own == nil {
				return fmt.Errorf("unknown flag: %s", name)
			}
			flag.wantsValue = own.NoOptDefVal == ""
		}
		words, value, err := takeFlag(args, name, value, flag.wantsValue && !joined)
		if err != nil {
			return err
		}
		args = args[len(words):]
		if err := l.apply(flag, value, words, depth); err != nil {
			return err
		}
	}
	return nil
}

func (l *nvlinkLine) apply(flag nvlinkFlag, value string, words []string, depth int) error {
	spelt := flag.long
	if flag.wantsValue {
		spelt += "=" + value
	}
	switch flag.role {
	case notNvlink:
		l.args = append(l.args, words...)
	case nvlinkShared:
		l.args = append(l.args, spelt)
	case nvlinkArch:
		l.args = append(l.args, "--gpu-architecture="+value)
	case nvlinkPassed:
		// --Xnvlink splits at commas, so each item of a list gets the flag.
		for item := range strings.SplitSeq(value, ",") {
			l.args = append(l.args, "--Xnvlink="+strings.TrimSuffix(flag.long+"="+item, "="))
		}
		l.quiet = l.quiet || flag.long == "--disable-warnings"
	case nvlinkTheirs:
		l.isTheirs = true
	case nvlinkRegisters:
		l.registers = value
	case nvlinkOptionsFile:
		return readOptionsFiles(value, readArguments, &l.files, depth, l.read)
	case nvlinkIgnored:
	}
	return nil
}
