; The pass param-in-place reads the calls of this, and removes them.
define void @__ptxlink_param_in_place(ptr %parameter, i64 %size, i64 %align) {
  ret void
}
