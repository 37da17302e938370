package codegen

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math/bits"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/pipeline/resolve"
	"github.com/ptxlink/ptxlink/internal/target"
)

// printBulk returns a unit for each large table, which LLVM has seen only declared.
func (c *compiler) printBulk(version target.PTX) (units []Unit, err error) {
	for _, d := range c.Live {
		if !d.Bulk || c.Emit.IsIR() {
			continue
		}
		image, err := d.Module.Bitcode.Image(d.Source, llvmir.NewLayout(c.engine.Version))
		if err != nil {
			return nil, diag.Damaged(d.Module.Origin, err)
		}
		module, err := ptxir.Parse(printTable(fmt.Sprintf(".version %s\n.target %s\n.address_size 64\n", version, c.extract.CPU), d, image))
		if err != nil {
			return nil, d.Refusal(err.Error(), "give it another name")
		}
		units = append(units, Unit{Module: module})
	}
	return units, nil
}

// printTable writes the widest words that it can, since ptxas takes as long to read a byte.
func printTable(header string, d *resolve.Definition, image *llvmir.Image) []byte {
	const widest, perLine = 8, 8
	linkage, word := ".visible", uint64(widest)
	if d.Root { // the host can ask for its size, so it cannot be padded
		if word = min(word, uint64(1)<<bits.TrailingZeros64(image.Size)); d.Symbol().Binding == input.Weak {
			linkage = ".weak"
		}
	}
	words, end := (image.Size+word-1)/word, uint64(1)
	if n := len(image.Pieces); n > 0 {
		end = image.Pieces[n-1].At + uint64(len(image.Pieces[n-1].Bytes))
	}
	text := make([]byte, 0, uint64(len(header)+len(d.Output)+100)+(end/word+1)*(2*word+3)+end/word/perLine)
	text = fmt.Appendf(text, "%s%s .global .align %d .b%d %s[%d] = {", header, linkage, max(image.Align, word), 8*word, d.Output, words)
	var value [widest]byte
	pieces := image.Pieces
	for at := uint64(0); at < end; at += word {
		for i := range word {
			for len(pieces) > 0 && at+i >= pieces[0].At+uint64(len(pieces[0].Bytes)) {
				pieces = pieces[1:]
			}
			if value[word-1-i] = 0; len(pieces) > 0 && at+i >= pieces[0].At {
				value[word-1-i] = pieces[0].Bytes[at+i-pieces[0].At]
			}
		}
		if at/word%perLine == 0 {
			text = append(text, '\n')
		}
		if digits := bytes.TrimLeft(value[:word], "\x00"); len(digits) > 0 {
			text = hex.AppendEncode(append(text, "0x"...), digits)
		} else {
			text = append(text, '0')
		}
		text = append(text, ',')
	}
	return append(text[:len(text)-1], "};\n"...)
}
