package stubs

import (
	"bytes"
	_ "embed"
	"fmt"
	"regexp"
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
)

//go:embed launch.h
var launchSupport string

// portableCluster is the most blocks in a cluster that a kernel may have without asking.
const portableCluster = 8

// stubForms differ in what stream 0 means. The header picks one as its includer's --default-stream says.
var stubForms = [...]struct{ suffix, stream string }{{"", "nullptr"}, {"_per_thread", "cudaStreamPerThread"}}

// writeSource writes what nvcc -dc gives a host compiler; see the package hostobj. Several can be compiled as one file.
func writeSource(header []byte, items []*item, ts *types, fatbin []byte) []byte {
	id := input.CrateModulePrefix + hashOf(string(header), string(fatbin))
	w := bytes.NewBuffer(slices.Concat(header, []byte("\n"+launchSupport)))
	fmt.Fprintf(w, "\nnamespace unit%s {\n", id)
	var registration bytes.Buffer
	for i, it := range items {
		switch it.kind {
		case input.Kernel:
			ts.writeStub(w, id, it)
			for _, form := range stubForms {
				fmt.Fprintf(&registration, "  __cudaRegisterFunction(module, (const char *)%s, (char *)%q, %[2]q, -1, nullptr, nullptr, nullptr, nullptr, nullptr);\n", ts.stubSymbol(it)+form.suffix, it.symbol)
			}
		case input.Variable:
			// The host knows a variable by the address of a shadow, which has its name.
			fmt.Fprintf(w, "\nchar shadow%d[1] __asm__(%q) __attribute__((weak, aligned(%d)));\n", i, it.symbol, it.value.Align)
			fmt.Fprintf(&registration, "  __cudaRegisterVar(module, shadow%d, (char *)%q, %[2]q, 0, %d, %t, 0);\n", i, it.symbol, it.value.Size, it.inConstantMemory)
		}
	}
	writeFatbin(w, id, fatbin)
	fmt.Fprintf(w, moduleEnd, id, registration.String())
	return w.Bytes()
}

const moduleEnd = `
extern "C" {
extern const char fatbin%[1]s[] __attribute__((visibility("hidden")));
__attribute__((aligned(8), section(".nvFatBinSegment"))) ptxlink_wrapper __fatbinwrap%[1]s = {0x466243b1, 1, fatbin%[1]s, nullptr};
void __cudaRegisterLinkedBinary%[1]s(void (*)(void **), void *, const void *, void (*)(void *));
}
__attribute__((used, section("__nv_module_id"))) const char id[] = "%[1]s";

static void register_items(void **module) {
  (void)module;
%[2]s}
static void ignore(void *) {}
__attribute__((constructor)) static void start() { __cudaRegisterLinkedBinary%[1]s(register_items, &__fatbinwrap%[1]s, id, ignore); }
}
`

// writeFatbin leaves the bytes to the assembler, which is many times faster with them than a compiler.
func writeFatbin(w *bytes.Buffer, id string, fatbin []byte) {
	const digits = "0123456789abcdef"
	fmt.Fprintf(w, "\n__asm__(R\"(\n.pushsection __nv_relfatbin, \"a\"\n.balign 8\nfatbin%s:\n", id)
	for line := range slices.Chunk(fatbin, 64) {
		w.WriteString(`.ascii "`)
		for _, c := range line {
			w.Write([]byte{'\\', 'x', digits[c>>4], digits[c&15]})
		}
		w.WriteString("\"\n")
	}
	w.WriteString(".popsection\n)\");\n")
}

func (ts *types) writeStub(w *bytes.Buffer, module string, it *item) {
	names, addresses, passed, references := make([]string, len(it.params)), "", "", ""
	for i, p := range it.params {
		names[i] = fmt.Sprint("a", i)
		addresses, passed, references = addresses+"&"+names[i]+", ", passed+", "+names[i], references+", "+ts.declare(p.Type, "&"+names[i])
	}
	flag := cooperativeSymbol(module, it.symbol)
	fmt.Fprintf(w, "\nextern \"C\" __attribute__((weak)) const char %s[];\n", flag)
	fmt.Fprintf(w, "static void launch_%s(const void *stub, cudaStream_t stream%s) {\n  ptxlink_launch launch(%[1]q, stub, stream);\n", it.symbol, references)
	fmt.Fprintf(w, "  ptxlink_launch::span spans[%d];\n  launch.spans = launch.spans_end = spans;\n", len(names)+1)
	if it.bounds.Block != nil {
		sides := slices.Concat(it.bounds.Block, []int{1, 1})
		fmt.Fprintf(w, "  launch.block(%d, %d, %d);\n", sides[0], sides[1], sides[2])
	}
	for i, label := range it.paramNames() {
		if b := checkedBuffer(it.params[i].Type); b != nil {
			writeChecks(w, names[i], fmt.Sprintf("\"`%s`\"", label), b)
		}
	}
	if it.bounds.Cluster.Size() > portableCluster {
		w.WriteString("  launch.allow_large_cluster();\n")
	}
	fmt.Fprintf(w, "  void *arguments[] = {%snullptr};\n  launch.start(arguments, %t || %s != nullptr);\n}\n", addresses, it.cooperative, flag)
	if !slices.ContainsFunc(it.params, func(p llvmir.DebugMember) bool { return checkedBuffer(p.Type) != nil }) {
		w.WriteString(plainMark + "\n")
	}
	for _, form := range stubForms {
		fmt.Fprintf(w, "extern \"C\" void %s(%s) { launch_%s((const void *)%[1]s, %[4]s%s); }\n", ts.stubSymbol(it)+form.suffix, ts.params(it, names), it.symbol, form.stream, passed)
	}
}

// checkedBuffer returns nil for an Option, which may be null, and for a raw pointer, which may be anything.
func checkedBuffer(t *llvmir.DebugType) *buffer {
	if b := bufferOf(t); b != nil && b.access != rawReads && b.access != rawWrites && nameIn("core", t) != "Option" {
		return b
	}
	return nil
}

func writeChecks(w *bytes.Buffer, name, label string, b *buffer) {
	start, length := name+".data", name+".size"
	switch b.shape {
	case "":
		start, length = name, "1"
	case "matrix":
		length = fmt.Sprintf("launch.area(%s.columns, %[1]s.rows)", name)
	}
	fmt.Fprintf(w, "  %s = static_cast<decltype(+%[1]s)>(launch.buffer(%s, %[1]s, %[3]s, %d, %d, launch.%s));\n", start, label, length, b.element.Size, b.element.Align, b.access)
	if b.partition == nil {
		return
	}
	switch patch := constArguments(b.partition); nameIn(deviceCrate, b.partition) {
	case "PerThread":
		fmt.Fprintf(w, "  launch.per_thread(%s, %s);\n", label, length)
	case "PerBlock":
		fmt.Fprintf(w, "  launch.per_block(%s, %s);\n", label, length)
	case "Rows":
		fmt.Fprintf(w, "  launch.rows(%s, %s.rows);\n", label, name)
	case "Tiles":
		patch = append(patch, 1, 1)
		fmt.Fprintf(w, "  launch.tiles(%s, %s.columns, %[2]s.rows, %d, %d);\n", label, name, patch[0], patch[1])
	}
}

// plainMark is on the stubs that may have their kernels' own names. The others are kept out of the host's one space
// of names, since only the header can declare their slices and references.
const plainMark = "// C has all of its types."

var stubPattern = regexp.MustCompile(`(?m)^` + plainMark + `\nextern "C" void (__ptxlink_(\w+)_[0-9a-f]{16})\(`)

// WithPlainNames returns a source whose stubs also have the names that nvcc and clang give to one of extern "C", so
// that C++ can declare a kernel by hand. It leaves out the names that are taken, since a stub would get their calls.
func WithPlainNames(source []byte, isTaken func(name string) bool) []byte {
	source = slices.Clip(source)
	for _, found := range stubPattern.FindAllSubmatch(source, -1) {
		for _, name := range []string{string(found[2]), "__device_stub__" + string(found[2])} {
			if !isTaken(name) {
				source = fmt.Appendf(source, "__asm__(\".weak %s\\n.hidden %[1]s\\n.set %[1]s, %s\");\n", name, found[1])
			}
		}
	}
	return source
}
