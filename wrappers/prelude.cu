#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

namespace cg = cooperative_groups;

// Weak, so that a user's own definition of a name wins.
#define WRAPPER extern "C" __device__ __attribute__((nv_weak))

// A coalesced group crosses the C boundary as its mask of lanes.
using lanes = cg::details::_coalesced_group_data_access;

__device__ __forceinline__ unsigned int mask_of(const cg::coalesced_group &group) {
    return lanes::get_mask(group);
}

__device__ __forceinline__ cg::coalesced_group group_of(unsigned int mask) {
    return lanes::construct_from_mask<cg::coalesced_group>(mask);
}

// The mask is 0 exactly when the predicate is false, so it says both.
template <typename Group, typename T>
__device__ __forceinline__ unsigned int match_all(const Group &group, T value) {
    int same;
    return group.match_all(value, same);
}

