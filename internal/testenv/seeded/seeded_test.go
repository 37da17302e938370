package seeded

import (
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
		for _, name := range slices.Concat(Generate(seed).Features, Generate(FirstStable+seed).Features) {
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
