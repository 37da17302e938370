package seeded

import (
	"crypto/sha256"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestASeedAlwaysGivesTheSameProgram(t *testing.T) {
	seen := map[string]uint64{}
	for seed := range uint64(100) {
		p := Generate(seed)
		if !reflect.DeepEqual(p, Generate(seed)) {
			t.Errorf("seed %d gave two programs", seed)
		}
		source := p.Crates[0].Source
		if earlier, ok := seen[source]; ok {
			t.Errorf("seeds %d and %d gave the same crate", earlier, seed)
		}
		seen[source] = seed
	}
}

func TestEveryTemplateIsUsed(t *testing.T) {
	used := map[string]bool{}
	for seed := range uint64(250) {
		for _, name := range slices.Concat(Generate(seed).Features, Generate(FirstStable+seed).Features, Generate(FirstWide+seed).Features) {
			used[name+".tmpl"] = true
		}
	}
	files, err := featureFiles.ReadDir("features")
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range files {
		if !used[file.Name()] {
			t.Errorf("no program uses %s", file.Name())
		}
	}
}

func TestAProgramsLinksAllDiffer(t *testing.T) {
	for seed := range uint64(100) {
		links := Generate(seed).Links
		for i, l := range links {
			if slices.Contains(links[:i], l) {
				t.Errorf("seed %d has %s twice", seed, l)
			}
		}
	}
}

// Some of these seeds reproduce faults of ptxas.
func TestEarlierSeedsKeepTheirPrograms(t *testing.T) {
	sum := sha256.New()
	for _, first := range []uint64{0, 700, FirstStable, 21000, 30000, 99800} {
		for seed := first; seed < first+200; seed++ {
			p := Generate(seed)
			s := p.Settings
			fmt.Fprintln(sum, p.Crates, p.Links, p.PanicFeature, s.Opt, s.DebugInfo, s.LTO, s.Arch, s.OverflowChecks, s.DebugAssertions)
		}
	}
	if got := fmt.Sprintf("%x", sum.Sum(nil)[:8]); got != "fc4476c244e5be6e" {
		t.Errorf("the programs' digest is %s: put what is new after FirstWide", got)
	}
}

func TestWideSeedsInARowCoverEveryWayAndFeature(t *testing.T) {
	type way struct {
		llvm         int
		debug, cubin bool
	}
	ways, features := map[way]bool{}, map[string]bool{}
	for seed := uint64(FirstWide); seed < FirstWide+100; seed++ {
		p := Generate(seed)
		if !reflect.DeepEqual(p, Generate(seed)) {
			t.Errorf("seed %d gave two programs", seed)
		}
		if l := p.OneLink(); seed < FirstWide+12 {
			ways[way{l.LLVM, p.Settings.Opt == "0", l.Cubin}] = true
		}
		for _, name := range p.Features {
			features[name] = true
		}
	}
	if len(ways) != 8 {
		t.Errorf("12 seeds are linked in only these ways: %v", ways)
	}
	for _, name := range strings.Fields(`inline_ptx mma mma_ldmatrix asm asm_brace_on_own_line asm_comments asm_labels asm_in_loop_exit
		c cuda cuda_lineinfo c_atomics c_bit_fields c_empty_struct c_function_pointers c_large_table c_memmove c_packed c_struct_from_rust c_union`) {
		if !features[name] {
			t.Errorf("none of 100 programs has %s", name)
		}
	}
}
