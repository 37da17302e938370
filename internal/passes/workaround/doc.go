// Package workaround holds the passes that keep a program clear of a fault in LLVM, ptxas or a front end.
package workaround
