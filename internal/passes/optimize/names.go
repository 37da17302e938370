package optimize

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
)

// StableNames lets the cache find a kernel after an edit to its neighbours. Compilers number labels and
// literals through a whole file, and the link numbers the private names that clash through the whole program.
var StableNames = &pass.Pass{
	Name: "stable-names", Kind: pass.Optimize,
	Summary: "names the labels and literals of PTX inputs by what they are, and keeps one of each literal, where calls between files are inlined",
	Steps:   []pass.Step{{Stage: pass.Linked, Module: stabiliseNames}},
}

func stabiliseNames(m *pass.Module) {
	if !m.WholeProgram || m.CitesLocals() {
		return
	}
	_ = m.Each(m.Threads, func(s *ptxir.Symbol) bool { return s.HasBody() && !s.FromLLVM }, func(s *ptxir.Symbol) error {
		numberLocals(s)
		return nil
	})
	// libdevice's functions use its tables.
	nameByContent(m, ptxir.Variable)
	nameByContent(m, ptxir.Function)
}

// numberLocals also has the function printed again, without the comments that number its calls.
func numberLocals(s *ptxir.Symbol) {
	names := map[string]string{}
	s.RenameLocals(func(name string) string {
		for _, stem := range [...]string{"$L__BB", "$L__tmp", "$L__func_begin", "$L__func_end", "$L_brx_", "prototype_", "__local_depot"} {
			if number, ok := strings.CutPrefix(name, stem); ok && number != "" && strings.Trim(number, "0123456789_") == "" {
				if names[name] == "" {
					names[name] = fmt.Sprint(stem, len(names))
				}
				return names[name]
			}
		}
		return name
	})
	s.Body().Touch()
}

// madeUp matches what nvcc and clang add to a file by themselves, and never change: strings, the first
// values of arrays, and libdevice's tables and slow paths. Its one group is the name without any number.
var madeUp = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:(\$str|_\$_str|__unnamed)(?:_?\$?_?\d+)*|(__cudart_\w+?|__internal_\w+?|__const_\$_[\w$]+?)(?:_\$_\d+)*|(_Z\w+)\$\d+(?:_\$_\d+)?)$`)
})

func nameByContent(m *pass.Module, kind ptxir.Kind) {
	isRoot := make(map[string]bool, len(m.Roots))
	for _, name := range m.Roots {
		isRoot[name] = true
	}
	first, twins, names := map[string]string{}, map[string]string{}, map[string]string{}
	for _, s := range m.Symbols {
		if s.Kind != kind || !s.Defined || s.FromLLVM || s.Linkage != ptxir.Private || isRoot[s.Name] || s.UsesShared || s.DeclaresGlobal || s.DeclaresConstant {
			continue
		}
		match := madeUp().FindStringSubmatch(s.Name)
		if match == nil || kind == ptxir.Variable && !strings.Contains(s.Text(), "=") {
			continue
		}
		hash := sha256.Sum256([]byte(s.Copy("_").Text()))
		name := fmt.Sprintf("%s_$_%d", strings.Join(match[1:], ""), binary.BigEndian.Uint64(hash[:]))
		if first[name] != "" {
			twins[s.Name] = first[name]
		} else {
			first[name], names[s.Name] = s.Name, name
		}
	}
	for _, renamed := range [...]map[string]string{twins, names} {
		if len(renamed) > 0 {
			m.Rename(func(name string) string { return cmp.Or(renamed[name], name) })
		}
	}
}
