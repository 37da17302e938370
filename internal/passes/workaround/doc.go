// Package workaround holds the passes that keep a program clear of a fault in LLVM, ptxas or a front end.
//
// Each fault of ptxas here gives a wrong value on an H100 or an H200, and ptxas 12.4, 13.0 and 13.2 all have it, with
// these exceptions. That of negate-32 was not seen in 12.4. Those of widen-byte and misaligned-param were seen in 13.0, and
// that of recursion-twin in 13.0's machine code. None is turned off for any version, since one program that comes out right
// does not show that a fault has gone.
//
// no-return, divergent-call, loaded-result and pinned-result share a root: the calling convention that ptxas makes up
// when it sees all of a function's callers. Taking every function's address would force the standard one, but costs too much.
// On an H100, 13 programs with many calls then took 1.05 times as long, and 1.39 times at worst. On an H200, 4 of
// 20 kernels of the benchmark took 1.08 to 1.14 times as long, though they call only to panic.
package workaround
