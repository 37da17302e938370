// Package runs divides a list into runs of limited weight, so that a change to one item
// changes only the runs beside it.
package runs

import "hash/fnv"

// Split returns runs that weigh about half of limit, and seldom more than it unless they are one item.
//
// It partitions the list in two again and again, each time before the item with the least hash. Weights only
// decide when to stop. If they decided where to partition, an item that grew would move boundaries far from itself.
func Split[Item any](items []Item, limit int, describe func(Item) (name string, weight int)) (runs [][]Item) {
	hashes, before := make([]uint64, len(items)), make([]int, len(items)+1)
	for i, item := range items {
		name, weight := describe(item)
		hashes[i], before[i+1] = Hash(name), before[i]+weight
	}
	last := 0 // where the last run starts
	var split func(start, end int)
	split = func(start, end int) {
		switch weight, previous := before[end]-before[start], before[start]-before[last]; {
		case weight > limit && end-start > 1:
			at := (start + end + 1) / 2 // so that items of one name are halved
			for i := start + 1; i < end; i++ {
				if hashes[i] < hashes[at] {
					at = i
				}
			}
			split(start, at)
			split(at, end)
		case start > 0 && min(weight, previous) < limit/4 && weight+previous <= limit+limit/4: // one is not worth a run
			runs[len(runs)-1] = items[last:end:end]
		default:
			runs, last = append(runs, items[start:end:end]), start
		}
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
