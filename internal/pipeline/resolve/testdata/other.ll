target triple = "nvptx64-nvidia-cuda"

define void @other() {
  call void @helper()
  ret void
}

define internal void @helper() { ret void }
