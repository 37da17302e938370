package dwarf

import "encoding/binary"

// A table numbers the abbreviations of all modules, from 1. Each has a file's number in one
// byte. After them come their wide variants, in the same order, which have it in four.
type table struct {
	all   []*abbreviation
	codes map[string]uint64 // by their bytes
}

// add returns the codes of some abbreviations.
func (t *table) add(abbreviations []*abbreviation) []uint64 {
	codes := make([]uint64, len(abbreviations))
	for i, a := range abbreviations {
		encoded := string(a.encode(nil, formData1))
		if t.codes[encoded] == 0 {
			t.all = append(t.all, a)
			t.codes[encoded] = uint64(len(t.all))
		}
		codes[i] = t.codes[encoded]
	}
	return codes
}

// variant is for once all have been added.
func (t *table) variant(code uint64, wide bool) uint64 {
	if wide {
		return code + uint64(len(t.all))
	}
	return code
}

func (t *table) section(wide bool) (s section) {
	for i, a := range t.all {
		s.data = a.encode(binary.AppendUvarint(s.data, uint64(i+1)), formData1)
	}
	for i := 0; wide && i < len(t.all); i++ {
		s.data = t.all[i].encode(binary.AppendUvarint(s.data, t.variant(uint64(i+1), true)), formData4)
	}
	s.data = append(s.data, 0)
	return s
}

func (a *abbreviation) encode(out []byte, fileForm uint64) []byte {
	out = append(binary.AppendUvarint(out, a.tag), a.children)
	for _, f := range a.fields {
		if f.isFile() {
			f.form = fileForm
		} else if f.form == formRefAddr {
			f.form = formRef4
		}
		if !a.omits(f) {
			out = binary.AppendUvarint(binary.AppendUvarint(out, f.attribute), f.form)
		}
	}
	return append(out, 0, 0)
}

// omits reports whether a value holds for the first unit alone. No file needs its folder, which .file already has.
func (a *abbreviation) omits(f field) bool {
	return a.spansAll && (f.attribute == attrLowPC || f.attribute == attrHighPC || f.attribute == attrCompDir)
}
