package llvmir

import (
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/bitstream"
)

// writeKinds names the kinds of metadata that are attached to what is defined, which are few of those that a module lists.
func (c *extractor) writeKinds() {
	var used []uint64
	note := func(attachments [][]uint64) {
		for _, ops := range attachments {
			for i := len(ops) % 2; i < len(ops); i += 2 {
				if !slices.Contains(used, ops[i]) {
					used = append(used, ops[i])
				}
			}
		}
	}
	note(c.attached)
	for _, f := range c.functions {
		if note(f.attachments); len(f.hints) > 0 {
			note([][]uint64{{kindLoop, 0}})
		}
	}
	var records [][]uint64
	for _, kind := range used {
		if name, known := c.m.metadataKinds()[kind]; known {
			records = append(records, appendText([]uint64{kind}, name))
		}
	}
	c.writeRecords(blockMetadataKinds, mdKind, records)
}

func (c *extractor) writeModuleMetadata() {
	c.w.Enter(blockMetadata)
	if c.nodes.keepsNumbers {
		c.copyNodes(nil, &c.md.metadata)
	}
	c.writeStrings()
	for _, class := range c.nodes.classes[valueNodes:] {
		for _, n := range class {
			c.writeNode(n.owner, n.node)
		}
	}
	for _, ops := range c.attached {
		c.w.Record(mdGlobalAttach, c.appendAttachments([]uint64{uint64(c.own[ops[0]].place)}, nil, ops[1:])...)
	}
	for _, list := range c.nodes.lists {
		for i, id := range list.nodes {
			list.nodes[i], _ = c.nodeNumber(nil, id)
		}
		c.w.Text(mdName, list.name)
		c.w.Record(mdNamedNode, list.nodes...)
	}
	c.w.End()
}

// appendAttachments appends those pairs of a kind and a node whose node is kept.
func (c *extractor) appendAttachments(out []uint64, f *function, pairs []uint64) []uint64 {
	for i := 0; i+1 < len(pairs); i += 2 {
		if id, ok := c.nodeNumber(f, pairs[i+1]); ok {
			out = append(out, pairs[i], id)
		}
	}
	return out
}

func (c *extractor) writeStrings() {
	strings := c.nodes.classes[stringNodes]
	if len(strings) == 0 {
		return
	}
	lengths := make([]uint64, len(strings))
	var chars []byte
	for i, n := range strings {
		if !c.nodes.asItIs[i] && c.Shorten != nil {
			n.text = c.Shorten(n.text)
		}
		lengths[i], chars = uint64(len(n.text)), append(chars, n.text...)
	}
	blob := bitstream.PackLengths(lengths)
	c.w.Blob(mdStrings, []uint64{uint64(len(strings)), uint64(len(blob))}, append(blob, chars...))
}

// writeLocalNodes writes those of a function that cannot be the module's, and returns the number after the last.
func (c *extractor) writeLocalNodes(f *function) (next uint64) {
	if c.nodes.keepsNumbers {
		if len(f.metadata.nodes) > 0 {
			c.w.Enter(blockMetadata)
			c.copyNodes(f, &f.metadata)
			c.w.End()
		}
		return uint64(len(c.md.nodes) + len(f.metadata.nodes))
	}
	if len(f.nodes) > 0 {
		c.w.Enter(blockMetadata)
		for _, n := range f.nodes {
			c.writeNode(f, n)
		}
		c.w.End()
	}
	return c.nodes.first(localNodes) + uint64(len(f.nodes))
}

// copyNodes writes all of a block's nodes under their old numbers.
func (c *extractor) copyNodes(f *function, md *metadata) {
	first := 0
	if md.stringOps != nil {
		first = int(md.stringOps[0])
		c.w.Blob(mdStrings, md.stringOps, md.stringBlob)
	}
	for _, n := range md.nodes[first:] {
		c.writeNode(f, c.rewritten(f, 0, n))
	}
}

func (c *extractor) writeNode(f *function, n node) {
	switch {
	case n.code == mdString:
		c.w.Text(mdString, string(n.text))
	case n.code == mdValue && c.has(f, n.ops[1]):
		c.w.Record(mdValue, c.typeNumber(typeID(n.ops[0])), c.numberIn(f, n.ops[1]))
	case n.code == mdValue:
		c.w.Record(mdNode) // an empty tuple is how LLVM writes a value that is gone
	case c.nodes.keepsNumbers:
		c.w.Record(n.code, n.ops...)
	default:
		const leftOut = ^uint64(0)
		c.ops = append(c.ops[:0], c.withLines(f, n).ops...)
		n.eachNode(func(op int, id, bias uint64, _ bool) {
			if number, kept := c.nodeNumber(f, id); kept {
				c.ops[op] = number + bias
			} else {
				c.ops[op] = leftOut
			}
		})
		if n.isTuple() {
			c.ops = slices.DeleteFunc(c.ops, func(op uint64) bool { return op == leftOut })
		}
		c.w.Record(n.code, c.ops...)
	}
}
