package ptx

import (
	"github.com/ptxlink/ptxlink/internal/format/object"
	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/target"
)

// A Module is one PTX file.
type Module struct {
	Producer    string  // the compiler that the opening comment names, if any
	Version     Version // of the PTX language
	Target      string  // the architecture, such as "sm_90"
	Debug       bool    // whether the target has the debug option, which turns optimisation off
	AddressSize int     // 32 or 64, or 0 if the module does not say

	// Symbols holds each module-level name once, however often it is declared.
	Symbols []*Symbol

	ir     ptxir.Module
	byName map[string]*Symbol
}

// Parse reads a module, in UTF-8 or in UTF-16 with a byte order mark, and with
// any line ends. It keeps no reference to data. The error, if any, is a [*SyntaxError].
func Parse(data []byte) (*Module, error) {
	ir, err := ptxir.Parse(data)
	if err != nil {
		return nil, err
	}
	return viewModule(ir), nil
}

// Sniff reports whether data starts as PTX does: comments, then a directive of the header. It reads only as far
// as the comments last. A module whose header is out of order still counts, so that Parse can say what is wrong with it.
func Sniff(data []byte) bool { return object.Sniff(data) == object.PTX }

func viewModule(ir *ptxir.Module) *Module {
	m := &Module{
		Producer: ir.Producer, Version: ir.Version, Target: ir.Target, Debug: ir.Debug, AddressSize: ir.AddressSize,
		ir: *ir, byName: make(map[string]*Symbol, len(ir.Symbols)),
	}
	for _, s := range ir.Symbols {
		m.byName[s.Name] = viewSymbol(s)
		m.Symbols = append(m.Symbols, m.byName[s.Name])
	}
	return m
}

// current returns the module with the header, the symbols and the linkages that m now has.
func (m *Module) current() *ptxir.Module {
	ir := m.ir
	ir.Producer, ir.Version, ir.Target, ir.Debug, ir.AddressSize = m.Producer, m.Version, m.Target, m.Debug, m.AddressSize
	ir.Symbols = make([]*ptxir.Symbol, len(m.Symbols))
	for i, s := range m.Symbols {
		ir.Symbols[i] = s.ir.Copy(s.ir.Name)
		ir.Symbols[i].Linkage = s.Linkage
	}
	ir.Index()
	return &ir
}

// Lookup returns the symbol with the given name, or nil.
func (m *Module) Lookup(name string) *Symbol { return m.byName[name] }

// Bytes prints the module, adding the declarations that it needs to have every name declared
// before its first use. Bodies keep their layout and comments, unless calls were inlined into them.
func (m *Module) Bytes() []byte { return m.current().Bytes() }

// A Version is a release of the PTX language. It has the fields Major and Minor,
// and the methods String and Compare.
type Version = target.PTX

// MinVersion returns the first version of PTX that has the given target, and
// whether the target is a known one.
func MinVersion(name string) (Version, bool) { return ptxir.MinVersion(name) }

// DriverSupplies reports whether the driver defines name when it loads a module,
// so that a linked module may leave it undefined. It knows the names of CUDA 13.2.
func DriverSupplies(name string) bool { return ptxir.DriverSupplies(name) }
