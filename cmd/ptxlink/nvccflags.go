package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// nvccLine rewrites a command line that a build system meant for nvcc or clang.
// Whatever it does not know passes through, for the link command to judge.
type nvccLine struct {
	// ownValue reports whether one of our own flags takes the next argument.
	ownValue func(flag string) bool
	readFile fileReader

	args    []string
	ignored []string // what has no bearing on a device link
	archs   []string // from -gencode and --offload-arch
	arch    []string // from -arch, which -code overrides
	code    []string
	emit    string
	files   int // options files read
}

// translateNVCC returns args in our own flags, and the arguments that it dropped.
func translateNVCC(args []string, ownValue func(flag string) bool, read fileReader) (out, ignored []string, err error) {
	l := nvccLine{ownValue: ownValue, readFile: read}
	if err := l.read(args, 0); err != nil {
		return nil, nil, err
	}
	if len(l.code) == 0 {
		l.code = l.arch
	}
	// These go first, so that our own flags win, and stay clear of any "--".
	for _, arch := range slices.Concat(l.archs, l.code) {
		if flag := "--arch=" + arch; !slices.Contains(out, flag) {
			out = append(out, flag)
		}
	}
	if l.emit != "" {
		out = append(out, "--emit="+l.emit)
	}
	return append(out, l.args...), l.ignored, nil
}

func (l *nvccLine) read(args []string, depth int) error {
	for len(args) > 0 {
		if args[0] == "--" {
			l.args = append(l.args, args...)
			break
		}
		name, value, joined := cutNVCCFlag(args[0])
		role, wantsValue := nvccRole(name)
		if role == notNVCC {
			wantsValue = len(args) > 1 && l.ownValue(args[0])
			joined = false
		}
		// nvcc's -Werror has a value, and clang's has none.
		if strings.TrimLeft(name, "-") == "Werror" && len(args) > 1 {
			wantsValue = isNVCCWarning(args[1])
		}
		words := args[:1]
		if wantsValue && !joined {
			if len(args) == 1 {
				return fmt.Errorf("%s needs a value", name)
			}
			words, value = args[:2], args[1]
		}
		args = args[len(words):]
		if err := l.apply(role, name, value, words, depth); err != nil {
			return err
		}
	}
	return nil
}

// cutNVCCFlag splits "-flag=value". Quotes that a shell was meant to remove,
// and a value after a space, come from builds that pass a line as one argument.
func cutNVCCFlag(arg string) (name, value string, joined bool) {
	flag := strings.TrimLeft(arg, `\"' `)
	end := strings.IndexAny(flag, "= \t")
	if !strings.HasPrefix(flag, "-") {
		return arg, "", false
	}
	if end < 0 {
		return strings.TrimRight(flag, `\"'`), "", false
	}
	return flag[:end], flag[end+1:], true
}

func isNVCCWarning(list string) bool {
	switch first, _, _ := strings.Cut(list, ","); first {
	case "all-warnings", "cross-execution-space-call", "reorder", "deprecated-declarations",
		"default-stream-launch", "missing-launch-bounds", "ext-lambda-captures-this":
		return true
	}
	return false
}

func (l *nvccLine) apply(role nvccFlagRole, name, value string, words []string, depth int) error {
	switch role {
	case notNVCC:
		l.args = append(l.args, words...)
	case nvccIgnored:
		l.ignored = append(l.ignored, strings.Join(words, " "))
	case nvccGencode, nvccArch, nvccCode, nvccArchList:
		return l.readArchs(role, name, value, depth)
	case nvccOptionsFile:
		return l.readOptionsFiles(value, depth)
	case nvccObject:
		if l.emit == "" {
			l.emit = "object"
		}
	case nvccLibrary:
		l.emit = "staticlib"
	case nvccMachine:
		if bits := strings.TrimPrefix(name, "-m") + value; !strings.HasSuffix(bits, "64") {
			return fmt.Errorf("%s: only 64-bit code can be linked; use -m64", strings.Join(words, " "))
		}
	case nvccRenamed:
		l.args = append(l.args, renameNVCCFlag(name, value)...)
	}
	return nil
}

func renameNVCCFlag(name, value string) []string {
	each := func(flag string, values []string) (args []string) {
		for _, v := range values {
			args = append(args, flag, v)
		}
		return args
	}
	list := strings.FieldsFunc(strings.Trim(value, `"'`), func(r rune) bool { return r == ',' })
	switch strings.TrimLeft(name, "-") {
	case "output-file":
		return []string{"-o", value}
	case "library":
		return each("-l", list)
	case "library-path":
		return each("-L", list)
	case "ptxas-options", "Xcuda-ptxas":
		return []string{"-Xptxas", value}
	case "nvlink-options":
		return []string{"-Xnvlink", value}
	case "maxrregcount":
		return []string{"-Xptxas", "-maxrregcount=" + value}
	case "G", "device-debug":
		return []string{"-Xnvlink", "-g"}
	case "cudart":
		return []string{"--cudart=" + value}
	case "fmad", "ftz", "prec-div", "prec-sqrt":
		return []string{"--" + strings.TrimLeft(name, "-") + "=" + strings.Trim(value, `"'`)}
	case "use_fast_math", "use-fast-math":
		return []string{"--use_fast_math=" + cmp.Or(value, "true")}
	case "res-usage", "resource-usage":
		return []string{"--report"}
	}
	return []string{"--dry-run"}
}

type nvccFlagRole int

const (
	notNVCC nvccFlagRole = iota
	nvccIgnored
	nvccRenamed
	nvccGencode
	nvccArch
	nvccCode
	nvccArchList
	nvccOptionsFile
	nvccObject
	nvccLibrary
	nvccMachine
)

// nvccRole says what a flag means, and whether it has a value. nvcc spells most
// flags with one dash or two.
func nvccRole(flag string) (role nvccFlagRole, wantsValue bool) {
	if !strings.HasPrefix(flag, "-") {
		return notNVCC, false
	}
	switch strings.TrimLeft(flag, "-") {
	case "gencode", "generate-code":
		return nvccGencode, true
	case "arch", "gpu-architecture":
		if flag == "--arch" {
			return nvccArchList, true
		}
		return nvccArch, true
	case "code", "gpu-code":
		return nvccCode, true
	case "offload-arch", "cuda-gpu-arch":
		return nvccArchList, true
	case "options-file", "optf":
		return nvccOptionsFile, true
	case "dlink", "device-link":
		return nvccObject, false
	case "lib":
		return nvccLibrary, false
	case "m64", "m32":
		return nvccMachine, false
	case "m", "machine":
		return nvccMachine, true
	case "output-file", "library", "library-path", "ptxas-options", "Xcuda-ptxas", "nvlink-options", "maxrregcount", "cudart",
		"fmad", "ftz", "prec-div", "prec-sqrt":
		return nvccRenamed, true
	case "G", "device-debug", "dryrun", "res-usage", "resource-usage", "use_fast_math", "use-fast-math":
		return nvccRenamed, false
	}
	return ignoredNVCCRole(flag)
}

// ignoredNVCCRole knows the flags for compiling, and for the host's compiler
// and linker, neither of which we run. Objects from -dlto need no flag here.
func ignoredNVCCRole(flag string) (role nvccFlagRole, wantsValue bool) {
	switch strings.TrimLeft(flag, "-") {
	case "I", "include-path", "isystem", "system-include", "iquote", "idirafter", "include", "pre-include",
		"D", "define-macro", "U", "undefine-macro", "std", "x", "MF", "MT", "optimize",
		"ccbin", "compiler-bindir", "arbin", "archiver-binary", "cudadevrt", "ldir", "libdevice-directory", "target-dir", "target-directory",
		"Xcompiler", "compiler-options", "Xlinker", "linker-options", "Xarchive", "archive-options",
		"Xcudafe", "Xcicc", "Xfatbin", "Xcuda-fatbinary", "Xclang", "mllvm",
		"rdc", "relocatable-device-code", "default-stream", "dopt", "Ofc", "Ofast-compile",
		"diag-error", "diag-suppress", "diag-warn", "brief-diag", "brief-diagnostics", "keep-dir", "compress-mode",
		"t", "split-compile", "split-compile-extended", "static-global-template-stub", "device-entity-has-hidden-visibility":
		return nvccIgnored, true
	case "w", "MD", "MMD", "MP", "shared", "pthread", "pipe", "keep", "lineinfo", "generate-line-info", "dlto", "dlink-time-opt",
		"extended-lambda", "extra-device-vectorization", "restrict", "noeh", "no-exceptions",
		"allow-unsupported-compiler", "use-local-env", "noprof", "dont-use-profile", "objdir-as-tempdir", "objtemp", "no-compress",
		"disable-warnings", "display-error-number", "src-in-ptx", "source-in-ptx",
		"offload-new-driver", "no-offload-new-driver", "offload-link", "cuda-include-ptx", "no-cuda-include-ptx", "no-cuda-version-check":
		return nvccIgnored, false
	}
	for _, prefix := range [...]string{
		"-I", "-isystem", "-D", "-U", "-W", "--W", "-f", "-march", "-mtune", "-mcpu", "-stdlib", "-ggdb", "-gdwarf",
		"-expt-", "--expt-", "--forward-unknown-",
	} {
		if strings.HasPrefix(flag, prefix) && flag != "-fatbin" {
			return nvccIgnored, false
		}
	}
	return notNVCC, false
}
