package seeded

import (
	"crypto/sha256"
	"fmt"
	"reflect"
	"slices"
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
