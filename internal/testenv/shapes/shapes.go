// Package shapes writes programs of any size, in the shapes that a linker's time or memory can outgrow.
package shapes

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"github.com/ptxlink/ptxlink/internal/target"
	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
	"github.com/ptxlink/ptxlink/internal/tools/llvm"
	"github.com/ptxlink/ptxlink/internal/tools/tool"
)

// A Shape is a family of programs.
type Shape struct {
	Name string
	// Size is the smaller of the two that are compared. The other is ten times that.
	Size  int
	Level string
	// Flags are more for ptxlink.
	Flags []string
	// modules returns a program as LLVM text.
	modules func(size int) []string
}

// All returns the shapes.
func All() []Shape {
	toCubin := []string{"--emit=cubin"}
	return []Shape{
		{"files that call each other", 1000, "-O0", nil, files},
		{"a chain of inlinable calls", 5000, "-O3", nil, inlinable},
		{"a chain of inlinable calls, in one unit", 5000, "-O3", []string{"--split=none"}, forwarding},
		{"kernels that enter one chain", 30, "-O3", nil, entered},
		{"a deep chain of calls, to a cubin", 50, "-O3", toCubin, deep},
		{"functions that one kernel calls, to a cubin", 50, "-O3", toCubin, wide},
		{"a static table, in MB", 10, "-O3", nil, table},
	}
}

// function returns f<i>, which calls f<i+1> unless it is the last of n.
func function(i, n int) string {
	call := fmt.Sprintf("call i32 @f%d(i32 %%c)", i+1)
	if i+1 == n {
		call = "add i32 %c, 1"
	}
	return fmt.Sprintf(`define i32 @f%d(i32 %%x) {
  %%a = mul i32 %%x, %d
  %%b = lshr i32 %%a, 7
  %%c = xor i32 %%a, %%b
  %%d = %s
  %%e = xor i32 %%d, %%x
  ret i32 %%e
}
`, i, 2*i+3, call)
}

func kernel(i, callee int) string {
	return fmt.Sprintf(`define ptx_kernel void @k%d(ptr %%p) {
  %%x = load i32, ptr %%p
  %%y = call i32 @f%d(i32 %%x)
  store i32 %%y, ptr %%p
  ret void
}
`, i, callee)
}

func files(n int) []string {
	modules := []string{"declare i32 @f0(i32)\n" + kernel(0, 0)}
	for i := range n {
		modules = append(modules, fmt.Sprintf("declare i32 @f%d(i32)\n%s", i+1, function(i, n)))
	}
	return modules
}

func chain(n int) string {
	var text strings.Builder
	for i := range n {
		text.WriteString(function(i, n))
	}
	return text.String()
}

func inlinable(n int) []string { return []string{chain(n) + kernel(0, 0)} }

// forwarding is a chain whose functions only pass their argument on, so that LLVM inlines and deletes them all.
func forwarding(n int) []string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, "define i32 @f%d(i32 %%x) {\n  %%y = call i32 @f%d(i32 %%x)\n  ret i32 %%y\n}\n", i, i+1)
	}
	return []string{text.String() + function(n, n+1) + kernel(0, 0)}
}

func notInlined(functions string) string { return strings.ReplaceAll(functions, ") {", ") noinline {") }

func deep(n int) []string { return []string{notInlined(chain(n)) + kernel(0, 0)} }

// wide has a kernel that gives each function's result to the next.
func wide(n int) []string {
	var functions, calls strings.Builder
	for i := range n {
		functions.WriteString(notInlined(function(i, i+1)))
		fmt.Fprintf(&calls, "  %%x%d = call i32 @f%d(i32 %%x%d)\n", i+1, i, i)
	}
	return []string{fmt.Sprintf("%sdefine ptx_kernel void @k0(ptr %%p) {\n  %%x0 = load i32, ptr %%p\n%s  store i32 %%x%d, ptr %%p\n  ret void\n}\n", &functions, &calls, n)}
}

// entered has as many functions as kernels, each of which enters at its own.
func entered(n int) []string {
	var text strings.Builder
	for i := range n {
		text.WriteString(kernel(i, i))
	}
	return []string{chain(n) + text.String()}
}

func table(megabytes int) []string {
	const digits = "0123456789ABCDEF"
	size, random := megabytes*1e6, rand.New(rand.NewPCG(1, 2))
	text := fmt.Appendf(make([]byte, 0, 3*size+1000), `@table = internal constant [%d x i8] c"`, size)
	for range size {
		b := random.Uint32()
		text = append(text, '\\', digits[b&15], digits[b>>4&15])
	}
	return []string{string(append(text, `"
define ptx_kernel void @k0(ptr %p) {
  %i = load i64, ptr %p
  %at = getelementptr i8, ptr @table, i64 %i
  %b = load i8, ptr %at
  store i8 %b, ptr %p
  ret void
}
`...))}
}

// Build returns the paths of a program's bitcode, which is cached.
func (s Shape) Build(ctx context.Context, size int) ([]string, error) {
	rust, err := toolchain.FindRust()
	if err != nil {
		return nil, err
	}
	dir, err := toolchain.Cached("shapes", fmt.Sprint(rust.Version, size, s.modules(0), s.Name, function(0, 2)), func(dir string) error {
		engine, err := llvm.Start(llvm.Config{Search: llvm.Search{Override: rust.LibLLVM()}, Options: func(int) []string { return nil }, Runner: &tool.Runner{}})
		if err != nil {
			return err
		}
		defer engine.Close()
		for i, text := range s.modules(size) {
			module := fmt.Appendf(nil, "target datalayout = %q\ntarget triple = %q\n%s", target.DataLayout(engine.Version), target.Triple, text)
			made, err := engine.Run(ctx, &llvm.Job{Modules: [][]byte{module}, KeepAll: true, Output: llvm.Bitcode})
			if err != nil {
				return err
			}
			if err := os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".bc")), made.Data, 0o644); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return filepath.Glob(filepath.Join(dir, "*.bc"))
}
