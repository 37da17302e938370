; Names that PTX does not allow, and a private one that other.ll has too.
target triple = "nvptx64-nvidia-cuda"

declare void @other()

define ptx_kernel void @"k.1"() {
  call void @helper()
  call void @"a.b"()
  call void @"a_$_b"()
  call void @"1 \C3\A9"()
  call void @WARP_SZ()
  call void @other()
  ret void
}

define internal void @helper() { ret void }
define internal void @"a.b"() { ret void }
define internal void @"a_$_b"() { ret void }
define internal void @"1 \C3\A9"() { ret void }
define internal void @WARP_SZ() { ret void }
