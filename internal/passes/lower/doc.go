// Package lower holds the passes that a program needs: they turn what LLVM or the GPU
// cannot do into what it can, and carry out what markers and flags ask for.
package lower
