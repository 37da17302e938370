package main

import (
	"errors"
	"strconv"

	"github.com/docker/go-units"
)

// A size is a flag's value in bytes. It may have a unit, each 1024 times the last: 512M, 1.5GiB.
type size struct {
	bytes  *int64
	zeroOK bool
}

func newSize(bytes *int64, byDefault int64, zeroOK bool) size {
	*bytes = byDefault
	return size{bytes, zeroOK}
}

func (s size) Set(value string) error {
	n, err := strconv.ParseInt(value, 0, 64) // exact, where units goes through a float
	if err != nil {
		n, err = units.RAMInBytes(value)
	}
	switch {
	case err != nil || n < 0:
		return errors.New("give a number of bytes, or a size such as 500M or 2G")
	case n == 0 && !s.zeroOK:
		return errors.New("give a positive number")
	}
	*s.bytes = n
	return nil
}

func (s size) String() string { return units.BytesSize(float64(*s.bytes)) }

func (size) Type() string { return "size" }

// A depth is a flag's value that must be positive. In the Go API zero means the default, which no one who types it expects.
type depth int

func newDepth(n *int, byDefault int) *depth {
	*n = byDefault
	return (*depth)(n)
}

func (d *depth) Set(value string) error {
	n, err := strconv.Atoi(value)
	if err != nil || n <= 0 {
		return errors.New("give a positive number")
	}
	*d = depth(n)
	return nil
}

func (d *depth) String() string { return strconv.Itoa(int(*d)) }

func (*depth) Type() string { return "int" }
