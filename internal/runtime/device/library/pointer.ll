; rustc cannot move a call ahead of its branch, and believes its declaration that the result is not null.
; So an Option of that result needs no test of the address.
define ptr @__ptxlink_not_null(ptr %address) {
  ret ptr %address
}
