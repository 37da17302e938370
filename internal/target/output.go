package target

// A Format is a kind of output. Its values are those of link.Format.
type Format string

// The formats.
const (
	ToPTX       Format = "ptx"
	ToBitcode   Format = "bc"
	ToLLVMText  Format = "ll"
	ToCubin     Format = "cubin"
	ToFatbin    Format = "fatbin"
	ToObject    Format = "object"
	ToStaticLib Format = "staticlib"
)

// IsIR reports whether the link stops before LLVM's code generator.
func (f Format) IsIR() bool { return f == ToBitcode || f == ToLLVMText }

// IsMachineCode reports whether the link goes on past PTX.
func (f Format) IsMachineCode() bool { return f != ToPTX && !f.IsIR() }

// IsMachineCodeFor reports whether it does so for arch, where compute_NN asks for PTX alone.
func (f Format) IsMachineCodeFor(arch Arch) bool { return f.IsMachineCode() && !arch.Virtual }

// HoldsManyArchs reports whether the output is, or contains, a fatbin.
func (f Format) HoldsManyArchs() bool { return f.IsMachineCode() && f != ToCubin }

// IsHost reports whether the output is for a host linker.
func (f Format) IsHost() bool { return f == ToObject || f == ToStaticLib }

// A Level is a level of optimisation. Its values are those of link.Level.
type Level string

// The levels.
const (
	O0 Level = "0"
	O1 Level = "1"
	O2 Level = "2"
	O3 Level = "3"
	Os Level = "s"
	Oz Level = "z"
)
