package llvmir

import (
	"fmt"

	"github.com/ptxlink/ptxlink/internal/format/bitstream"
)

// A constant is a record of a constants block, with the type in force there.
type constant struct {
	record
	typ typeID
	// bytes holds the operands of a long string, in place of ops.
	bytes []byte
}

const longString = 32

func readConstants(b bitstream.Block, store *arena) ([]constant, error) {
	var constants []constant
	typ := noType
	c := b.Open()
	for c.LongBytes = longString; c.Next(); {
		switch {
		case c.IsBlock:
		case c.Blob != nil && (c.Code == constString || c.Code == constCString):
			constants = append(constants, constant{record{code: c.Code}, typ, c.Blob})
		case c.Blob != nil:
			constants = append(constants, constant{record{c.Code, appendText(nil, string(c.Blob))}, typ, nil})
		case c.Code == constSetType:
			typ = typeID(field(c.Ops, 0))
		default:
			constants = append(constants, constant{record{c.Code, store.keep(c.Ops)}, typ, nil})
		}
	}
	return constants, c.Err()
}

// eachOperand calls visit with the index of each operand that is a value number.
func (c *constant) eachOperand(visit func(i int)) error {
	n := len(c.ops)
	span := func(from, to, step int) {
		for i := from; i < min(to, n); i += step {
			visit(i)
		}
	}
	switch c.code {
	case constNull, constUndef, constPoison, constInteger, constWideInteger, constFloat,
		constString, constCString, constData, constByte, constWideByte, constAsm, constAsm1, constAsm2, constAsm3:
	case constAggregate, constSelect, constShuffle:
		span(0, n, 1)
	case constBinary, constCompare:
		span(1, 3, 1)
	case constCast:
		span(2, 3, 1)
	case constUnary, constLocalEquiv, constNoCFI:
		span(1, 2, 1)
	case constShuffleEx:
		span(1, 4, 1)
	case constExtractElt:
		span(1, 4, 2)
	case constInsertElt:
		span(0, 2, 1)
		span(max(n-1, 2), n, 1)
	case constGEPOld, constInboundsGEP:
		span(n%2+1, n, 2) // pairs of type and value, after an optional type
	case constGEPWithFlags, constInrangeOld:
		span(3, n, 2)
	case constInrangeGEP:
		span(6, n, 2) // type, flags, and a range of pointer width
	default:
		return fmt.Errorf("it has a kind of constant (record %d) that GPU code cannot hold, or that is newer than this ptxlink", c.code)
	}
	return nil
}

// typeOperands returns the indexes of the operands that are types.
func (c *constant) typeOperands() (places []int) {
	switch c.code {
	case constAsm, constCompare, constShuffleEx, constLocalEquiv, constNoCFI:
		return []int{0}
	case constCast:
		return []int{1}
	case constExtractElt:
		places = []int{0}
		fallthrough
	case constInsertElt:
		if len(c.ops) > 3 {
			places = append(places, 2)
		}
	case constGEPOld, constInboundsGEP, constGEPWithFlags, constInrangeOld, constInrangeGEP:
		if len(c.ops)%2 == 1 || c.code != constGEPOld && c.code != constInboundsGEP {
			places = []int{0}
		}
		_ = c.eachOperand(func(i int) { places = append(places, i-1) })
	}
	return places
}
