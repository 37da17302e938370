package llvm

import (
	"cmp"
	"strings"
)

// A Failure is LLVM's refusal of a job, or its crash, without the trace.
type Failure struct {
	// Message is LLVM's own first complaint, or says that it crashed.
	Message string
	// Detail holds the lines that LLVM printed after Message.
	Detail []string
	// Function is the function that LLVM was working on, if it said.
	Function string
	// MachineFault is set if LLVM ran out of memory or room, or was killed. That says nothing of the job.
	MachineFault bool
}

func (f *Failure) Error() string { return f.Message }

const (
	maxDetailLines = 3
	maxLineLength  = 200
)

// quietCrashes are the variables that stop a crashing LLVM from spending seconds on a trace that nobody sees.
var quietCrashes = []string{"LLVM_DISABLE_SYMBOLIZATION=1", "LLVM_DISABLE_CRASH_REPORT=1"}

// parseFailure reads what the tools and the library both print when they stop.
func parseFailure(output string) *Failure {
	f := &Failure{}
	for _, sign := range []string{"IO failure on output stream", "LLVM ERROR: out of memory", "No space left on device", "std::bad_alloc"} {
		f.MachineFault = f.MachineFault || strings.Contains(output, sign)
	}
	inTrace := false
	for line := range strings.Lines(output) {
		line = strings.TrimRight(line, "\r\n")
		f.Function = cmp.Or(f.Function, functionIn(line))
		if inTrace = inTrace || startsTrace(line); inTrace || strings.TrimSpace(line) == "" || strings.Contains(line, "warning: ") {
			continue
		}
		if len(line) > maxLineLength {
			line = line[:maxLineLength] + "..."
		}
		switch {
		case f.Message == "":
			f.Message = complaint(line)
		case len(f.Detail) < maxDetailLines && functionIn(line) == "":
			f.Detail = append(f.Detail, line)
		}
	}
	f.Message = cmp.Or(f.Message, "LLVM crashed")
	return f
}

func startsTrace(line string) bool {
	for _, start := range []string{"PLEASE submit", "Stack dump", "SIG", "fatal error: ", "panic: ", "goroutine ", "terminate called", " #0 "} {
		if strings.HasPrefix(line, start) {
			return true
		}
	}
	return false
}

// complaint drops the names of programs and temporary files from a message, but keeps a line and column.
func complaint(line string) string {
	line = strings.TrimPrefix(line, "LLVM ERROR: ")
	place, message, ok := strings.Cut(line, "error: ")
	if !ok {
		return line
	}
	if _, rest, ok := strings.Cut(message, "in function "); ok {
		if _, reason, ok := strings.Cut(rest, "): "); ok {
			return reason
		}
	}
	if units := strings.Split(strings.TrimSuffix(place, ": "), ":"); len(units) >= 3 && leadingNumber(units[len(units)-2]) > 0 {
		return "line " + units[len(units)-2] + ", column " + units[len(units)-1] + ": " + message
	}
	return message
}

func functionIn(line string) string {
	for _, around := range [][2]string{{"In function: ", "\n"}, {"on function '@", "'"}, {`on function "`, `"`}, {"in function ", " "}} {
		if _, rest, ok := strings.Cut(line, around[0]); ok {
			name, _, _ := strings.Cut(rest, around[1])
			return strings.Trim(name, `"`)
		}
	}
	return ""
}
