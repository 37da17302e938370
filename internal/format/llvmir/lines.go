package llvmir

import (
	"path/filepath"
	"slices"
)

// A SourceFile is a file as debug information names it.
type SourceFile struct{ Folder, Name string }

// IsUnder reports whether f is named from one of some folders.
func (f SourceFile) IsUnder(folders map[string]bool) bool {
	return folders[f.Folder] && f.Name != "" && !filepath.IsAbs(f.Name)
}

// A lineLayout says which operands of a debug node are lines, and which is their file.
type lineLayout struct {
	file  int
	lines []int
}

var lineLayouts = [...]lineLayout{
	mdDerivedType: {3, []int{4}}, mdComposite: {3, []int{4}}, mdSubprogram: {4, []int{5, 7}}, mdBlock: {2, []int{3}}, mdBlockFile: {2, nil},
	mdGlobalVariable: {4, []int{5}}, mdLocalVariable: {3, []int{4}}, mdImport: {6, []int{4}}, mdLabel: {3, []int{4}},
}

func layoutOf(n node) lineLayout {
	if int(n.code) < len(lineLayouts) {
		return lineLayouts[n.code]
	}
	return lineLayout{}
}

// fileNode returns the number, plus one, of the file of a node that b, which may be nil, can name.
func (md *moduleNodes) fileNode(b *body, id uint64) uint64 {
	if n := md.lookUp(b, id); layoutOf(n).file != 0 {
		return field(n.ops, layoutOf(n).file)
	}
	return 0
}

// sourceFile takes such a number.
func (md *moduleNodes) sourceFile(b *body, file uint64) SourceFile {
	n := md.lookUp(b, file-1)
	if n.code != mdFile {
		return SourceFile{}
	}
	return SourceFile{string(md.lookUp(b, field(n.ops, 2)-1).text), string(md.lookUp(b, field(n.ops, 1)-1).text)}
}

// fileOf returns the source file of a scope, given its number plus one.
func (d *Definition) fileOf(scope uint64) SourceFile {
	md := d.m.nodes(d.body.hasDebug)
	return md.sourceFile(d.body, md.fileNode(d.body, scope-1))
}

// SourceFile returns a function's file, and the folder in which its compiler ran. Both are empty unless its debug information was read.
func (d *Definition) SourceFile() (file SourceFile, compiledIn string) {
	const subprogramUnit, unitFile = 12, 2
	if d.body == nil || !d.body.hasDebug {
		return file, ""
	}
	unit := d.node(field(d.node(d.body.subprogram()-1).ops, subprogramUnit) - 1)
	return d.fileOf(d.body.subprogram()), d.m.nodes(true).sourceFile(d.body, field(unit.ops, unitFile)).Folder
}

// line returns what to write in place of a line of a file's node.
func (c *extractor) line(f *function, file, line uint64) uint64 {
	if c.Line == nil || line == 0 {
		return line
	}
	number, kept := c.nodeNumber(f, file-1)
	source, known := c.files[number]
	if kept && !known {
		if source = new(c.md.sourceFile(f.source(), file)); !source.IsUnder(c.Workspaces) {
			source = nil
		}
		c.files[number] = source
	}
	if !kept || source == nil {
		return line
	}
	return uint64(c.Line(*source, uint32(line)))
}

// withLines returns a node with the lines that are to be written.
func (c *extractor) withLines(f *function, n node) node {
	if c.Line == nil {
		return n
	}
	layout := layoutOf(n)
	file := field(n.ops, layout.file)
	if n.code == mdLocation {
		layout.lines, file = []int{1}, c.md.fileNode(f.source(), field(n.ops, locationScope))
	}
	for _, i := range layout.lines {
		if line := c.line(f, file, field(n.ops, i)); line != field(n.ops, i) {
			n.ops = slices.Clone(n.ops)
			n.ops[i] = line
		}
	}
	return n
}
