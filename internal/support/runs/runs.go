// Package runs divides a list into runs of about equal weight, so that a small change
// in the list changes few of them.
package runs

import (
	"hash/fnv"
	"sort"
)

// Split returns runs that weigh at most limit, unless they are one item. It cuts the
// list in two again and again, each time before the item with the least hash among those
// in the middle. That is seldom another item after an edit, whereas filling one run
// after another would move every cut that follows it.
func Split[Item any](items []Item, limit int, describe func(Item) (name string, weight int)) (runs [][]Item) {
	hashes, before := make([]uint64, len(items)), make([]int, len(items)+1)
	for i, item := range items {
		name, weight := describe(item)
		hashes[i], before[i+1] = Hash(name), before[i]+weight
	}
	var split func(start, end int)
	split = func(start, end int) {
		weight := before[end] - before[start]
		if weight <= limit || end-start == 1 {
			runs = append(runs, items[start:end:end])
			return
		}
		cut := start + 1 + sort.Search(end-start-2, func(i int) bool { return before[start+1+i] >= before[start]+weight/3 })
		for i := cut + 1; i < end && before[i] <= before[end]-weight/3; i++ {
			if hashes[i] < hashes[cut] {
				cut = i
			}
		}
		split(start, cut)
		split(cut, end)
	}
	if len(items) > 0 {
		split(0, len(items))
	}
	return runs
}

// Hash is the same on every machine, and is unlike for names that differ only at their ends.
func Hash(name string) uint64 {
	h := fnv.New64a()
	h.Write([]byte(name + "\x00\x00\x00\x00"))
	return h.Sum64()
}
