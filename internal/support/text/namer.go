package text

import "strconv"

// A Namer hands out names, each of which differs from all before it.
type Namer struct {
	separator string
	taken     map[string]bool
	last      map[string]int // the last number tried after each name
}

// NewNamer returns a Namer that puts separator between a name and its number.
// It has room for about size names.
func NewNamer(separator string, size int) *Namer {
	return &Namer{separator: separator, taken: make(map[string]bool, size), last: map[string]int{}}
}

// Has reports whether name is taken.
func (n *Namer) Has(name string) bool { return n.taken[name] }

// Keep takes name as it is, whether or not it was taken.
func (n *Namer) Keep(name string) { n.taken[name] = true }

// Claim takes name, with a number after it if it is taken.
func (n *Namer) Claim(name string) string {
	free := name
	for n.taken[free] {
		n.last[name]++
		free = name + n.separator + strconv.Itoa(n.last[name])
	}
	n.taken[free] = true
	return free
}
