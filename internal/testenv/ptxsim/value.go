package ptxsim

// A value is what a register holds. Both words are zero above the register's width.
type value struct {
	bits  uint64
	unset uint64 // the bits that mean nothing
}

// A slot is the index of a value in a call's frame. Constants and parameters have slots, as registers do.
type slot int32

// ones returns a mask of the lowest n bits.
func ones(n int) uint64 { return ^uint64(0) >> (64 - n) }

func signExtend(x uint64, width int) int64 { return int64(x<<(64-width)) >> (64 - width) }

func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

func (v value) and(mask uint64) value { return value{v.bits & mask, v.unset & mask} }
func (v value) shiftLeft(n int) value { return value{v.bits << n, v.unset << n} }

// field returns width bits of v, from one up.
func (v value) field(from, width int) value {
	return value{v.bits >> from, v.unset >> from}.and(ones(width))
}

// join puts together values that have no bit in common.
func (v value) join(w value) value { return value{v.bits | w.bits, v.unset | w.unset} }

func (v value) signExtend(width int) value {
	return value{uint64(signExtend(v.bits, width)), uint64(signExtend(v.unset, width))}
}

// spread returns a result that is all unset if any bit of its sources is.
func spread(bits, unset, mask uint64) value {
	if unset != 0 {
		unset = mask
	}
	return value{bits & mask, unset}
}

// carried returns a result whose bits each depend on those of its sources that are no higher, as a sum's do.
func carried(bits, unset, mask uint64) value { return value{bits & mask, (unset | -unset) & mask} }

// known returns the bits of a value that decides something.
func (v value) known(what string) uint64 {
	if v.unset != 0 {
		failUnset(what)
	}
	return v.bits
}

//go:noinline
func failUnset(what string) { fail(ErrUnset, "it decides %s", what) }
