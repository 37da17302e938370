package ptxsim

import (
	"fmt"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

// A fragment is how a matrix is spread over a warp. It is cut into tiles of eight rows, which go down
// and then across. Four lanes hold each row of a tile, and each of those a run of its elements.
type fragment struct {
	kind          ptxir.Type
	rows, columns int
	run           int
	first         int // of its registers, among the rendezvous's
}

func (f fragment) perRegister() int { return max(32/f.width(), 1) }
func (f fragment) registers() int   { return f.rows * f.columns / warpSize / f.perRegister() }

func (f fragment) width() int {
	if f.kind == ".s4" || f.kind == ".u4" {
		return 4
	}
	return f.kind.Bits()
}

// place returns the lane, the register and the bit at which an element lies.
func (f fragment) place(row, column int) (lane, register, shift int) {
	tile := column/(4*f.run)*(f.rows/8) + row/8
	element := tile*f.run + column%f.run
	return row%8*4 + column/f.run%4, f.first + element/f.perRegister(), element % f.perRegister() * f.width()
}

func (f fragment) at(w *warp, row, column int) value {
	lane, register, shift := f.place(row, column)
	return w.lanes[lane].in(register).field(shift, f.width())
}

// number returns an element's value. A float64 holds any sum of the integer ones exactly.
func (f fragment) number(x uint64) float64 {
	switch {
	case f.kind == ".tf32":
		return tensor.decode(x >> (single.fraction - tensor.fraction))
	case f.kind.IsFloat():
		return formatOf(f.kind).decode(x)
	}
	return float64(int64(integer{f.width(), f.kind.IsSigned()}.extend(x)))
}

// fragmentOperand adds the registers of an operand to those of a rendezvous.
func (c *compiler) fragmentOperand(operand int, f fragment, slots *[]slot) fragment {
	if f.width() == 0 {
		c.unknown()
	}
	if f.first = len(*slots); f.run == 0 {
		f.run = f.perRegister()
	}
	if len(c.elements(operand)) != f.registers() || f.columns%(4*f.run) != 0 {
		fail(ErrUnsupported, "operand %d does not fit the shape", operand)
	}
	for _, o := range c.elements(operand) {
		if operand == 0 {
			*slots = append(*slots, c.written(o))
		} else {
			*slots = append(*slots, c.read(o, ptxir.Untyped(max(f.width(), 32))))
		}
	}
	return f
}

func (c *compiler) wholeWarp() *rendezvous {
	c.oneOf(".sync")
	c.oneOf(".aligned")
	return &rendezvous{op: c.op, company: allLanes, aligned: true}
}

// multiplyMatrices rounds each sum of floats once. The ISA does not say how a GPU rounds them.
func (c *compiler) multiplyMatrices() step {
	var m, n, k int
	shape := c.oneOf(".m8n8k4", ".m8n8k16", ".m8n8k32", ".m16n8k4", ".m16n8k8", ".m16n8k16", ".m16n8k32", ".m16n8k64")
	if _, err := fmt.Sscanf(shape, ".m%dn%dk%d", &m, &n, &k); err != nil {
		return c.unknown()
	}
	c.oneOf(".row")
	c.oneOf(".col")
	r, saturate := c.wholeWarp(), c.has(".satfinite")
	d := c.fragmentOperand(0, fragment{kind: c.typeAt(0), rows: m, columns: n, run: 2}, &r.out)
	a := c.fragmentOperand(1, fragment{kind: c.typeAt(1), rows: m, columns: k}, &r.in)
	b := c.fragmentOperand(2, fragment{kind: c.typeAt(2), rows: n, columns: k}, &r.in) // transposed
	addend := c.fragmentOperand(3, fragment{kind: c.typeAt(3), rows: m, columns: n, run: 2}, &r.in)
	r.complete = func(w *warp, _ uint32) {
		var results [warpSize][4]value
		for i := range m * n {
			row, column := i/n, i%n
			z := addend.at(w, row, column)
			sum, unset := addend.number(z.bits), z.unset
			for j := range k {
				x, y := a.at(w, row, j), b.at(w, column, j)
				sum, unset = double.fused(a.number(x.bits), b.number(y.bits), sum, nearestEven).near, unset|x.unset|y.unset
			}
			bits := uint64(int64(sum))
			if d.kind.IsFloat() {
				bits = formatOf(d.kind).encode(inexact{near: sum}, nearestEven)
			} else if saturate {
				bits = saturate32(int64(sum))
			}
			lane, register, shift := d.place(row, column)
			results[lane][register] = results[lane][register].join(spread(bits, unset, ones(d.width())).shiftLeft(shift))
		}
		w.scatter(&results)
	}
	return r.wait
}

func (w *warp) scatter(results *[warpSize][4]value) {
	for lane, t := range w.lanes {
		for i := range t.waiting.out {
			t.out(i, results[lane][i])
		}
	}
}

// moveMatrices compiles the instructions on 8 × 8 matrices of 16 bits, each of which takes one register in each lane.
func (c *compiler) moveMatrices() step {
	c.oneOf(".m8n8")
	r, transposed, count := c.wholeWarp(), c.has(".trans"), 1
	if c.op.Name != "movmatrix" {
		count = int(c.oneOf(".x1", ".x2", ".x4")[2] - '0')
	}
	f := fragment{kind: c.scalarType(), rows: 8, columns: 8 * count}
	if f.kind != ptxir.B16 {
		return c.unknown()
	}
	if c.op.Name != "stmatrix" {
		f = c.fragmentOperand(0, f, &r.out)
	}
	if c.op.Name != "ldmatrix" {
		f = c.fragmentOperand(1, f, &r.in)
	}
	if c.op.Name != "movmatrix" {
		r.address = c.address(len(r.out)/count, c.space())
	}
	r.complete = func(w *warp, _ uint32) {
		var results [warpSize][4]value
		for i := range 8 * count { // lane i has the address of row i
			memory, at := w.matrixRow(i)
			for j := range 8 {
				row, column := i%8, j
				if transposed {
					row, column = column, row
				}
				lane, register, shift := f.place(row, i/8*8+column)
				switch {
				case r.out == nil:
					memory.store(at+2*j, 2, f.at(w, row, i/8*8+column))
				case r.in == nil:
					results[lane][register] = results[lane][register].join(memory.load(at+2*j, 2).shiftLeft(shift))
				default:
					results[lane][register] = results[lane][register].join(f.at(w, i, j).shiftLeft(shift))
				}
			}
		}
		w.scatter(&results)
	}
	return r.wait
}

// matrixRow returns the shared memory that a lane points to, or nil for an instruction that has no address.
func (w *warp) matrixRow(lane int) (*memory, int) {
	t := w.lanes[lane]
	a := &t.waiting.address
	if w.block.launch.current = t; a.mask == 0 {
		return nil, 0
	}
	if address := t.regs[a.base].known("an address") + a.offset; a.space == ptxir.Generic && spaceOf(address) != ptxir.SharedSpace {
		fail(ErrWrongSpace, "a matrix at %s", t.describe(address))
	}
	return a.locate(t, 16, reading)
}
