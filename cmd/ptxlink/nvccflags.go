package main

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
)

// nvccLine rewrites a command line that a build system meant for nvcc or clang.
// Whatever it does not know passes through, for the link command to judge.
type nvccLine struct {
	own      *pflag.FlagSet
	readFile fileReader

	items   nvccItems // the line as it was written
	args    []string
	ignored []string // what has no bearing on a device link
	phases  []string // flags that ask nvcc for something else
	archs   []string // from -gencode and --offload-arch
	arch    []string // from -arch, which -code overrides
	code    []string
	// emit is from -dlink or -lib, and image from -cubin, -fatbin or -ptx.
	emit, image string
	deviceLink  bool
	// forwards is set if unknown flags are the host compiler's.
	forwards bool
	unknown  []int // places in args
	outputs  int   // how often -o is given, apart from its value
	folder   string
	files    int // options files read
}

// translateNVCC returns a line whose args are in our own flags.
func translateNVCC(args []string, own *pflag.FlagSet, read fileReader) (*nvccLine, error) {
	l := &nvccLine{own: own, readFile: read}
	if err := l.read(args, 0); err != nil {
		return l, err
	}
	if err := l.settleUnknown(); err != nil {
		return l, err
	}
	for i, arg := range l.args {
		// nvcc takes any level, as gcc does.
		if level, ok := strings.CutPrefix(arg, "--optimize="); ok && l.deviceLink {
			if n, _ := strconv.Atoi(level); n > 3 {
				l.args[i] = "--optimize=3"
			}
		}
	}
	if len(l.code) == 0 {
		l.code = l.arch
	}
	// These go first, so that our own flags win, and stay clear of any "--".
	var first []string
	for _, arch := range slices.Concat(l.archs, l.code) {
		if flag := "--arch=" + arch; !slices.Contains(first, flag) {
			first = append(first, flag)
		}
	}
	if emit := cmp.Or(l.image, l.emit); emit != "" {
		first = append(first, "--emit="+emit)
	}
	l.args = append(first, l.args...)
	return l, nil
}

// defaultOutput is nvcc's for a device link, or "".
func (l *nvccLine) defaultOutput() string {
	if !l.deviceLink || l.emit != "object" {
		return ""
	}
	return filepath.Join(l.folder, "a_dlink."+cmp.Or(l.image, "o"))
}

func (l *nvccLine) read(args []string, depth int) error {
	for len(args) > 0 {
		if args[0] == "--" {
			l.args, l.items = append(l.args, args...), append(l.items, nvccItem{words: args})
			break
		}
		name, value, joined := cutNVCCFlag(args[0])
		flag := lookUpNVCC(name)
		if found := attachedValue.FindStringSubmatch(args[0]); flag.role == notNVCC && found != nil {
			name, value, joined = found[0][:2], found[0][2:], true
			flag = lookUpNVCC(name)
		}
		if flag.role == notNVCC {
			own := l.ownFlag(args[0])
			flag.wantsValue, joined = len(args) > 1 && own != nil && own.NoOptDefVal == "", false
		}
		// nvcc's -Werror has a value, and clang's has none. gcc's -O needs none.
		if strings.TrimLeft(name, "-") == "Werror" {
			flag.wantsValue = len(args) > 1 && isNVCCWarning(args[1])
		} else if name == "-O" && !joined && (len(args) == 1 || !attachedValue.MatchString(name+args[1])) && l.forwards {
			flag = nvccFlag{role: nvccIgnored}
		}
		words, value, err := takeFlag(args, name, value, flag.wantsValue && !joined)
		first := len(l.items)
		if err == nil {
			err = l.apply(flag.role, name, value, words, depth)
		}
		if err != nil {
			l.items = append(l.items[:first], nvccItem{words: args}) // nvcc may yet make sense of the rest
			return err
		}
		item := nvccItem{role: flag.role, name: flag.name, value: value, words: words, inner: slices.Clone(l.items[first:])}
		if flag.role == notNVCC {
			item.isInput, item.isOurs = !strings.HasPrefix(name, "-") || name == "-", isOnlyOurs(l.own, name)
		}
		l.items, args = append(l.items[:first], item), args[len(words):]
	}
	return nil
}

// takeFlag returns the words of the flag that args start with, and its value: the next word if that follows, else the one given.
func takeFlag(args []string, name, value string, valueFollows bool) (words []string, _ string, _ error) {
	switch {
	case !valueFollows:
		return args[:1], value, nil
	case len(args) == 1:
		return nil, "", fmt.Errorf("%s needs a value", name)
	}
	return args[:2], args[1], nil
}

// attachedValue matches the flags of one letter whose values may follow with no space.
var attachedValue = regexp.MustCompile(`(?s)^-(?:[lL].+|t\d+|O(?:\d+|s|z|lto))$`)

// ownFlag returns the flag of ours that arg spells, with no value.
func (l *nvccLine) ownFlag(arg string) *pflag.Flag {
	if name, ok := strings.CutPrefix(arg, "--"); ok {
		return l.own.Lookup(name)
	} else if len(arg) == 2 && arg[0] == '-' {
		return l.own.ShorthandLookup(arg[1:])
	}
	return nil
}

// ownShorthands matches the other ways to write our flags of one letter, but for -oFILE.
var ownShorthands = regexp.MustCompile(`^-(?:[gv]+|j\d+|u.+)$`)

// readUnlisted takes an input, a flag of ours, or one that nvcc does not know either.
func (l *nvccLine) readUnlisted(words []string) {
	name, _, _ := strings.Cut(words[0], "=")
	switch {
	case !strings.HasPrefix(name, "-") || name == "-" || l.ownFlag(name) != nil || ownShorthands.MatchString(name):
	case slices.ContainsFunc(hostPrefixes[:], func(prefix string) bool { return strings.HasPrefix(name, prefix) }):
		l.ignored = append(l.ignored, words[0])
		return
	default:
		l.unknown = append(l.unknown, len(l.args))
	}
	l.args = append(l.args, words...)
}

// settleUnknown drops the flags that nvcc would give to the host's compiler, and lets none pass for -oFILE beside another -o.
func (l *nvccLine) settleUnknown() error {
	for _, at := range slices.Backward(l.unknown) {
		switch flag := l.args[at]; {
		case strings.HasPrefix(flag, "-o") && l.outputs == 0:
			l.outputs++
		case l.forwards:
			l.ignored, l.args = append(l.ignored, flag), slices.Delete(l.args, at, at+1)
		case !strings.HasPrefix(flag, "--"):
			return fmt.Errorf("unknown flag: %s", flag)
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
		l.readUnlisted(words)
	case nvccOwn:
		l.readOwn(name, words)
	case nvccOtherPhase:
		l.phases = append(l.phases, name)
	case nvccImage:
		l.image = strings.TrimLeft(name, "-")
	case nvccOutputDirectory:
		l.folder = value
	case nvccIgnored, nvccForwarding:
		l.forwards = l.forwards || role == nvccForwarding
		l.ignored = append(l.ignored, strings.Join(words, " "))
	case nvccGencode, nvccArch, nvccCode, nvccArchList:
		return l.readArchs(role, name, value, depth)
	case nvccOptionsFile:
		return readOptionsFiles(value, l.readFile, &l.files, depth, l.read)
	case nvccObject:
		l.emit, l.deviceLink = cmp.Or(l.emit, "object"), true
	case nvccLibrary:
		l.emit = "staticlib"
	case nvccMachine:
		if bits := strings.TrimPrefix(name, "-m") + value; !strings.HasSuffix(bits, "64") {
			return fmt.Errorf("%s: only 64-bit code can be linked; use -m64", strings.Join(words, " "))
		}
	case nvccRenamed:
		renamed := renameNVCCFlag(name, value)
		if l.args = append(l.args, renamed...); slices.Index(renamed, "-o") == 0 {
			l.outputs++
		}
	}
	return nil
}

// readOwn gives a flag the number of dashes that pflag needs.
func (l *nvccLine) readOwn(name string, words []string) {
	bare, dashes := strings.TrimLeft(name, "-"), "--"
	if len(bare) == 1 {
		dashes = "-"
	}
	if bare == "o" {
		l.outputs++
	}
	l.args = append(append(l.args, dashes+strings.TrimLeft(words[0], "-")), words[1:]...)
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
	case "library", "l":
		return each("-l", list)
	case "library-path", "L":
		if len(list) == 1 && list[0] == value {
			list = nil
		}
		return each("-L", append([]string{value}, list...)) // a folder's name may have a comma
	case "optimize", "O":
		return []string{"--optimize=" + value}
	case "t":
		return []string{"--threads=" + value}
	case "verbose2", "v2":
		return []string{"-v"}
	case "relocatable-link", "r":
		return []string{"--relocatable"}
	case "ptxas-options", "Xcuda-ptxas":
		return []string{"--Xptxas", value}
	case "nvlink-options":
		return []string{"--Xnvlink", value}
	case "Xcuda-fatbinary":
		return []string{"--Xfatbin", value}
	case "compress-mode":
		return []string{"--Xfatbin", "--compress-mode=" + value}
	case "no-compress":
		return []string{"--Xfatbin", "--compress=false"}
	case "maxrregcount":
		return []string{"--Xptxas", "-maxrregcount=" + value}
	case "G", "device-debug":
		return []string{"--Xnvlink", "-g", "--Xfatbin", "-g"}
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
