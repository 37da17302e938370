target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @atomics(ptr %p) {
  %added = atomicrmw add ptr %p, i64 5 seq_cst
  %swap = cmpxchg ptr %p, i64 15, i64 40 acq_rel acquire
  %swapped = extractvalue { i64, i1 } %swap, 0
  %now = load atomic i64, ptr %p acquire, align 8
  %partial = add i64 %added, %swapped
  %sum = add i64 %partial, %now
  %out = getelementptr i64, ptr %p, i64 1
  store atomic i64 %sum, ptr %out release, align 8
  ret void
}
