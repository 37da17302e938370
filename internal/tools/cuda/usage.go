package cuda

import (
	"slices"
	"strconv"
	"strings"
)

// Usage is what a kernel or function needs of the GPU. Sizes are in bytes.
type Usage struct {
	Kernel      bool
	Registers   int // of a kernel, its callees included
	Stack       int // for a kernel, that of its deepest chain of calls
	Frame       int // of this function alone, in the largest of its copies
	Shared      int // static shared memory
	SpillStores int // of this function alone
	SpillLoads  int
}

// A Log is what ptxas and nvlink printed when given -v.
type Log struct {
	// Usage is by symbol. Where two tools speak of one, the later is right.
	Usage map[string]Usage
	// Warnings are the lines that are not statistics, whatever their severity.
	Warnings []string
}

// ParseLog reads the output of ptxas, nvlink, or one and then the other.
func ParseLog(text string) Log {
	log := Log{Usage: map[string]Usage{}}
	var name string
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		source, message, labelled := strings.Cut(line, " : ")
		if !labelled {
			message = line
		}
		if rest, ok := strings.CutPrefix(message, "Function properties for "); ok {
			name = withoutCloneSuffix(strings.Trim(rest, "':"))
			continue
		}
		if usage := log.Usage[name]; usage.read(message) {
			log.Usage[name] = usage
		} else if line != "" && (!strings.HasSuffix(strings.TrimSpace(source), " info") || !isRoutine(message)) {
			log.Warnings = append(log.Warnings, line)
		}
	}
	return log
}

// isRoutine reports whether an "info" is one that -v prints of any program, or that follows from flags that we chose.
// Others are notices, as of lost performance.
func isRoutine(message string) bool {
	return strings.Contains(message, " bytes gmem") || slices.ContainsFunc([]string{"Compiling entry function ", "Compile time = ", "Overriding ", "requested LTO but "},
		func(start string) bool { return strings.HasPrefix(message, start) })
}

// withoutCloneSuffix turns f$3, a copy that ptxas made for one kernel, into f.
func withoutCloneSuffix(name string) string {
	if stem, ok := strings.CutSuffix(strings.TrimRight(name, "0123456789"), "$"); ok && !strings.HasSuffix(name, "$") {
		return stem
	}
	return name
}

// read takes the figures from a list such as "Used 24 registers, 256 bytes smem",
// and reports whether there were any.
func (u *Usage) read(message string) (found bool) {
	for item := range strings.SplitSeq(message, ", ") {
		number, unit, _ := strings.Cut(strings.TrimPrefix(strings.ToLower(item), "used "), " ")
		n, err := strconv.Atoi(number)
		if err != nil {
			continue
		}
		switch unit {
		case "registers":
			u.Registers, u.Kernel = n, true
		case "bytes stack frame":
			u.Stack, u.Frame = n, max(u.Frame, n)
		case "bytes cumulative stack size", "stack":
			u.Stack = n
		case "bytes smem":
			u.Shared = n
		case "bytes spill stores":
			u.SpillStores = n
		case "bytes spill loads":
			u.SpillLoads = n
		default:
			continue
		}
		found = true
	}
	return found
}
