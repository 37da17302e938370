package compute_test

import (
	"math"
	"slices"
)

// A language is one side of a pair, or the safe side as it would be written with raw pointers.
type language int

const (
	rust language = iota
	unsafeRust
	cuda
)

// A kind is what 32-bit words hold. testdata/support.cu has the same numbers.
type kind int

const (
	words kind = iota
	floats
	halves
)

// inputWords is how much input there is of each kind.
var inputWords = [...]int{words: m64, floats: m128, halves: m32}

// addresses say where a launch's memory is.
type addresses struct {
	inputs [len(inputWords)]uint64
	output uint64
}

// A param gives one of a kernel's parameters, as each language's users pass it,
// in 64-bit words. It gives none if that language's kernel lacks the parameter.
type param func(language, addresses) []uint64

// slice is a slice in Rust, and a pointer in C++.
func slice(lang language, address uint64, count int) []uint64 {
	if lang != cuda {
		return []uint64{address, uint64(count)}
	}
	return []uint64{address}
}

// input is count elements, of whatever size, from so many words into the input.
func input(k kind, offset, count int) param {
	return func(lang language, at addresses) []uint64 { return slice(lang, at.inputs[k]+4*uint64(offset), count) }
}

// output is a pointer in Rust too, since all threads write through it.
func output(_ language, at addresses) []uint64 { return []uint64{at.output} }

// out is the output as an Out of so many elements, or of so many columns and rows.
func out(extent ...uint64) param {
	return func(lang language, at addresses) []uint64 {
		if lang == rust {
			return append([]uint64{at.output}, extent...)
		}
		return []uint64{at.output}
	}
}

// side is what goes with a pointer to a matrix, and an Out has in it.
func side(n uint64) param {
	return func(lang language, _ addresses) []uint64 {
		if lang == rust {
			return nil
		}
		return []uint64{n}
	}
}

// atomics is the output as count atomic numbers.
func atomics(count int) param {
	return func(lang language, at addresses) []uint64 { return slice(lang, at.output, count) }
}

// length is what C++ passes beside its pointers, and Rust has in its slices.
func length(n int) param {
	return func(lang language, _ addresses) []uint64 {
		if lang != cuda {
			return nil
		}
		return []uint64{uint64(n)}
	}
}

func value(words ...uint64) param { return func(language, addresses) []uint64 { return words } }
func integer(n uint64) param      { return value(n) }
func float(f float32) param       { return value(uint64(math.Float32bits(f))) }

// structure is a struct by value, with an even number of 32-bit fields.
func structure(fields []uint32) param {
	var packed []uint64
	for pair := range slices.Chunk(fields, 2) {
		packed = append(packed, uint64(pair[0])|uint64(pair[1])<<32)
	}
	return value(packed...)
}

// arguments returns a launch's arguments, and how many make up each parameter.
func (p problem) arguments(lang language, at addresses) (args []uint64, paramWords []int) {
	for _, param := range p.params {
		if more := param(lang, at); more != nil {
			args, paramWords = append(args, more...), append(paramWords, len(more))
		}
	}
	return args, paramWords
}
