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
	"github.com/ptxlink/ptxlink/internal/passes/debuginfo"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
)

// StableNames lets the cache find a kernel after an edit to its neighbours. Compilers number labels and
// literals through a whole file, and the link numbers the private names that clash through the whole program.
var StableNames = &pass.Pass{
	Name: "stable-names", Kind: pass.Optimize,
	Summary: "names the labels and literals of PTX inputs by what they are, and keeps one of each literal, where calls between files are inlined",
	Example: pass.Example{Before: "$str$1", After: "$str_$_HASH"},
	Steps:   []pass.Step{{Stage: pass.Linked, Module: stabiliseNames}},
}

func stabiliseNames(m *pass.Module) {
	if !m.WholeProgram || m.CitesLocals() {
		return
	}
	_ = m.Each(m.Threads, func(s *ptxir.Symbol) bool { return s.HasBody() && !s.FromLLVM }, func(s *ptxir.Symbol) error {
		debuginfo.RestartLabels(pass.Function{Symbol: s, Module: m})
		s.Body().Touch() // to be printed again, without the comments that number its calls
		return nil
	})
	// libdevice's functions use its tables.
	nameByContent(m, ptxir.Variable)
	nameByContent(m, ptxir.Function)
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
