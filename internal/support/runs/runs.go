// Package runs divides a list into runs of about equal weight, so that a small change
// in the list changes few of them.
package runs

import (
	"hash/fnv"
	"sort"
)

// Split returns runs that weigh at most limit, unless they are one item. It partitions the
// list in two again and again, each time before the item with the least hash among those
// in the middle. That is seldom another item after an edit, whereas filling one run
// after another would move every boundary that follows it.
func Split[Item any](items []Item, limit int, describe func(Item) (name string, weight int)) (runs [][]Item) {
	l := newList(items, describe)
	var split func(start, end int)
	split = func(start, end int) {
		weight := l.before[end] - l.before[start]
		if weight <= limit || end-start == 1 {
			runs = append(runs, items[start:end:end])
			return
		}
		at := l.boundary(start, end, l.before[start]+weight/3, l.before[end]-weight/3)
		split(start, at)
		split(at, end)
	}
	if len(items) > 0 {
		split(0, len(items))
	}
	return runs
}

// SplitEvenly returns runs that weigh alike, and about size. If there is more than one, it aims at an even
// number, so that no core waits for the last. It is for few runs, since an edit moves its boundaries more often than Split's.
func SplitEvenly[Item any](items []Item, size int, describe func(Item) (name string, weight int)) (runs [][]Item) {
	l := newList(items, describe)
	total, count := l.before[len(items)], 1
	if total > size {
		count = (total + size) / (2 * size) * 2
	}
	start, leeway := 0, total/count/16
	for i := 1; i < count && start+1 < len(items); i++ {
		ideal := total * i / count
		at := l.boundary(start, len(items), ideal-leeway, ideal+leeway)
		if at > start+1 && ideal-l.before[at-1] < l.before[at]-ideal && l.before[at] > ideal+leeway {
			at-- // one item spans all the leeway, and this side of it is the nearer
		}
		runs, start = append(runs, items[start:at:at]), at
	}
	if start < len(items) {
		runs = append(runs, items[start:])
	}
	return runs
}

// A list holds each item's hash, and the weight of all before it.
type list struct {
	hashes []uint64
	before []int
}

func newList[Item any](items []Item, describe func(Item) (name string, weight int)) list {
	l := list{make([]uint64, len(items)), make([]int, len(items)+1)}
	for i, item := range items {
		name, weight := describe(item)
		l.hashes[i], l.before[i+1] = Hash(name), l.before[i]+weight
	}
	return l
}

// boundary returns the item with the least hash among those that have from low to high before them, or else the next. It is never start.
func (l list) boundary(start, end, low, high int) int {
	at := start + 1 + sort.Search(end-start-2, func(i int) bool { return l.before[start+1+i] >= low })
	for i := at + 1; i < end && l.before[i] <= high; i++ {
		if l.hashes[i] < l.hashes[at] {
			at = i
		}
	}
	return at
}

// Hash is the same on every machine, and is unlike for names that differ only at their ends.
func Hash(name string) uint64 {
	h := fnv.New64a()
	h.Write([]byte(name + "\x00\x00\x00\x00"))
	return h.Sum64()
}
