package wrappers

import (
	"slices"
	"strconv"
	"sync"
)

// The table. Symbols that it yields are an ABI: add rows, never change one.

const (
	// baseSM is the first architecture whose threads can meet at a barrier or a
	// shuffle from different instructions, which every wrapper relies on.
	baseSM    = 70
	clusterSM = 90

	bareThisGrid = "this_grid"
	bareSync     = "sync"
	bareIsValid  = "is_valid"
)

// A scalar is a type in a signature: as C spells it, as Rust's extern block
// does, and as the safe bindings show it where that differs.
type scalar struct{ c, rust, safe string }

var (
	none = scalar{}
	i32  = scalar{c: "int", rust: "i32"}
	u32  = scalar{c: "unsigned int", rust: "u32"}
	i64  = scalar{c: "long long", rust: "i64"}
	u64  = scalar{c: "unsigned long long", rust: "u64"}
	f32  = scalar{c: "float", rust: "f32"}
	f64  = scalar{c: "double", rust: "f64"}

	truth      = scalar{"int", "i32", "bool"}
	dim3       = scalar{"unsigned int", "u32", "Dim3"}
	gridHandle = scalar{"unsigned long long", "usize", "Grid"}
	gridToken  = scalar{"unsigned int", "u32", "GridToken"}
	laneMask   = scalar{"unsigned int", "u32", "Coalesced"}
	generic    = scalar{rust: "T"}
)

type param struct {
	name string
	typ  scalar
}

// A group is a kind of set of threads.
type group struct {
	name     string // in symbols
	rustType string
	cxx      string // the C++ object, given handle
	handle   scalar // what the caller keeps; none if the thread itself says
	minSM    int
	methods  []*method

	once     sync.Once
	expanded []Function
}

// A method is an operation on a group.
type method struct {
	name        string
	doc         string
	params      []param
	result      scalar
	cxx         string // an expression in group, T and the parameters
	family      *family
	minSM       int
	constructor bool   // makes the group, and takes none
	bareName    string // a second symbol, without the prefix
	warp        bool   // in the Rust trait that tiles and coalesced groups share
}

// A family is a set of methods that are generic over the same types. It is a
// trait in Rust.
type family struct {
	trait, doc string
	types      []scalar
}

func table() []*group {
	all := []*group{gridGroup(), clusterGroup(), blockGroup()}
	collective := &family{"Collective", "Shuffles, matches, reductions and scans of numbers.", []scalar{i32, u32, i64, u64, f32, f64}}
	bitwise := &family{"Bitwise", "Bitwise reductions and scans of integers.", []scalar{i32, u32, i64, u64}}
	butterfly := &family{"Butterfly", "The shuffle that only tiles have.", collective.types}

	shared := slices.Concat(warpMethods(), exchanges(collective),
		folds(collective, "add", "plus", "sum"), folds(collective, "min", "less", "least"), folds(collective, "max", "greater", "greatest"),
		folds(bitwise, "and", "bit_and", "bitwise and"), folds(bitwise, "or", "bit_or", "bitwise or"), folds(bitwise, "xor", "bit_xor", "bitwise xor"))
	tileMethods := slices.Concat(shared, []*method{
		query("meta_group_rank", u32, "This tile's rank among the block's tiles."),
		query("meta_group_size", u32, "The number of tiles in the block."),
		shuffle(butterfly, "shfl_xor", "mask", "The value of the thread whose rank is this one's xor `mask`."),
	})
	for size := 1; size <= 32; size *= 2 {
		n := strconv.Itoa(size)
		all = append(all, &group{name: "tile" + n, rustType: "Tile<" + n + ">", methods: tileMethods,
			cxx: "cg::tiled_partition<" + n + ">(cg::this_thread_block())"})
	}
	return append(all, &group{name: "coalesced", rustType: "Coalesced", cxx: "group_of(handle)", handle: laneMask,
		methods: append([]*method{{name: "coalesced_threads", constructor: true, result: laneMask, cxx: "mask_of(cg::coalesced_threads())",
			doc: "The threads of this warp that make this call together."}}, shared...)})
}

func gridGroup() *group {
	// The handle carries nothing: the grid is the same for every thread, and a
	// kernel that only asks for ranks must not seem to need a cooperative launch.
	return &group{name: "grid", rustType: "Grid", cxx: "cg::this_grid()", handle: gridHandle, methods: slices.Concat([]*method{
		{name: "this_grid", bareName: bareThisGrid, constructor: true, result: gridHandle, cxx: "1", doc: "All threads of this launch."},
		{name: "sync", bareName: bareSync, result: none, cxx: "group.sync()", doc: "Waits for every thread of the grid. Traps unless the launch is cooperative."},
		{name: "is_valid", bareName: bareIsValid, result: truth, cxx: "group.is_valid()", doc: "Whether the launch is cooperative, so that the grid can synchronise."},
		{name: "barrier_arrive", result: gridToken, cxx: "group.barrier_arrive()", doc: "The first half of `sync`. Pass the token to `barrier_wait`."},
		{name: "barrier_wait", params: []param{{"token", gridToken}}, result: none, cxx: "group.barrier_wait(static_cast<unsigned int &&>(token))", doc: waitDoc},
	}, threadQueries(u64), blockQueries(u64), since(clusterSM,
		query("cluster_rank", u64, "This cluster's rank in the grid."),
		query("num_clusters", u64, "The number of clusters."),
		query("cluster_index", dim3, "This cluster's position in the grid."),
		query("dim_clusters", dim3, "The extent in clusters."),
	))}
}

func clusterGroup() *group {
	return &group{name: "cluster", rustType: "Cluster", cxx: "cg::this_cluster()", minSM: clusterSM,
		methods: slices.Concat(barriers("group.barrier_wait()"), threadQueries(u32), blockQueries(u32))}
}

func blockGroup() *group {
	return &group{name: "block", rustType: "Block", cxx: "cg::this_thread_block()",
		methods: slices.Concat(barriers("group.barrier_wait({})"), threadQueries(u32), []*method{
			query("group_index", dim3, "This block's position in the grid."),
		})}
}

const (
	syncDoc = "Waits for every thread of the group, and makes their writes visible."
	waitDoc = "The second half of `sync`: waits until every thread has arrived."
	rankDoc = "This thread's rank in the group, from 0."
	sizeDoc = "The number of threads."
)

func barriers(wait string) []*method {
	return []*method{
		query("sync", none, syncDoc),
		query("barrier_arrive", none, "The first half of `sync`. `barrier_wait` must follow."),
		{name: "barrier_wait", result: none, cxx: wait, doc: waitDoc},
	}
}

func threadQueries(count scalar) []*method {
	return []*method{
		query("thread_rank", count, rankDoc),
		query("num_threads", count, sizeDoc),
		query("thread_index", dim3, "This thread's position in the group."),
		query("dim_threads", dim3, "The extent in threads."),
	}
}

func blockQueries(count scalar) []*method {
	return []*method{
		query("block_rank", count, "This block's rank in the group."),
		query("num_blocks", count, "The number of blocks."),
		query("block_index", dim3, "This block's position in the group."),
		query("dim_blocks", dim3, "The extent in blocks."),
	}
}

func warpMethods() []*method {
	predicate := []param{{"predicate", truth}}
	methods := []*method{
		query("sync", none, syncDoc),
		query("thread_rank", u32, rankDoc),
		query("num_threads", u32, sizeDoc),
		{name: "any", params: predicate, result: truth, cxx: "group.any(predicate)", doc: "Whether `predicate` holds for any thread."},
		{name: "all", params: predicate, result: truth, cxx: "group.all(predicate)", doc: "Whether `predicate` holds for every thread."},
		{name: "ballot", params: predicate, result: u32, cxx: "group.ballot(predicate)", doc: "A bit for each rank, set where `predicate` holds."},
		{name: "binary_partition", params: predicate, result: laneMask, cxx: "mask_of(cg::binary_partition(group, predicate))",
			doc: "The threads whose `predicate` is the same as this one's."},
		{name: "labeled_partition", params: []param{{"label", u32}}, result: laneMask, cxx: "mask_of(cg::labeled_partition(group, label))",
			doc: "The threads whose `label` is the same as this one's."},
	}
	for _, m := range methods {
		m.warp = true
	}
	return methods
}

func exchanges(f *family) []*method {
	value := []param{{"value", generic}}
	return []*method{
		shuffle(f, "shfl", "rank", "The value of the thread with that `rank`."),
		shuffle(f, "shfl_up", "delta", "The value of the thread `delta` ranks lower, or this one's if there is none."),
		shuffle(f, "shfl_down", "delta", "The value of the thread `delta` ranks higher, or this one's if there is none."),
		{name: "match_any", family: f, params: value, result: u32, cxx: "group.match_any(value)", doc: "A bit for each rank, set where `value` has the same bits as here."},
		{name: "match_all", family: f, params: value, result: u32, cxx: "match_all(group, value)", doc: "A bit for each rank if every `value` has the same bits, else 0."},
	}
}

func shuffle(f *family, name, source, doc string) *method {
	return &method{name: name, family: f, params: []param{{"value", generic}, {source, u32}}, result: generic,
		cxx: "group." + name + "(value, " + source + ")", doc: doc}
}

// folds returns the reduction and the two scans of one operator.
func folds(f *family, name, functor, noun string) []*method {
	fold := func(kind, doc string) *method {
		return &method{name: kind + "_" + name, family: f, params: []param{{"value", generic}}, result: generic,
			cxx: "cg::" + kind + "(group, value, cg::" + functor + "<T>())", doc: "The " + noun + doc}
	}
	return []*method{
		fold("reduce", " of every thread's `value`."),
		fold("inclusive_scan", " of the values up to this rank."),
		fold("exclusive_scan", " of the values below this rank; 0 at rank 0."),
	}
}

// query returns a method that takes nothing and has the same name in C++.
func query(name string, result scalar, doc string) *method {
	return &method{name: name, result: result, cxx: "group." + name + "()", doc: doc}
}

func since(sm int, methods ...*method) []*method {
	for _, m := range methods {
		m.minSM = sm
	}
	return methods
}
