package seeded

import (
	"fmt"
	"strings"
)

// markedEntries makes kernels of the functions by markers, and on the CPU runs a block's threads at once.
func (g *generator) markedEntries(names []string) string {
	text := "\n#[cfg(target_os = \"cuda\")]\nmod entry {\nuse super::*;\n"
	for _, name := range names {
		text += fmt.Sprintf(`
%s fn %s(cases: *const Case, results: *mut u64, row: usize) {
    let (case, mut out) = unsafe { Out::start(cases, results, row) };
    super::%[2]s(case, &mut out)
}
`, g.marker(), name)
	}
	return text + fmt.Sprintf("}\n\n#[cfg(not(target_os = \"cuda\"))]\nkernels!(%s; with barriers);\n", strings.Join(names, ", "))
}

// marker returns all that comes before a kernel's fn, by the macro or by a bare section.
func (g *generator) marker() string {
	options := g.kernelOptions()
	if !g.oneIn(3) {
		return fmt.Sprintf("#[kernel(%s)]\npub unsafe", strings.Join(options, ", "))
	}
	section := strings.NewReplacer(", ", "x", " ", "", "(", "", ")", "").Replace(strings.Join(append([]string{".kernel"}, options...), ","))
	return fmt.Sprintf("#[unsafe(no_mangle)]\n#[unsafe(link_section = %q)]\npub unsafe extern \"C\"", section)
}

// kernelOptions all allow the harness's launch, of 16 blocks of 64 threads.
func (g *generator) kernelOptions() (options []string) {
	if !g.oneIn(4) {
		options = append(options, g.pick("block = 64", "block = (64, 1, 1)", "max_threads = 64", "max_threads = (64, 2)", "max_threads = 256"))
		if g.oneIn(2) {
			options = append(options, fmt.Sprint("min_blocks = ", g.between(1, 4)))
		}
	}
	if g.oneIn(4) {
		options = append(options, "max_registers = "+g.pick("48", "64", "128", "255"))
	}
	if g.sm >= 90 && g.oneIn(3) {
		options = append(options, "cluster = "+g.pick("2", "4", "(8, 1, 1)"))
	}
	if g.oneIn(3) {
		// None changes a result, but the kernel gets its own copy of all that it reaches.
		options = append(options, g.pick("fmad = false", "ftz = false", "prec_div = true", "prec_sqrt = true"))
	}
	return options
}
