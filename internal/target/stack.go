package target

const (
	// MostStack is the bytes of local memory that a thread may have, on every GPU.
	MostStack = 512 << 10
	// MostRecursionDepth is as many of the smallest frames as that holds.
	MostRecursionDepth = MostStack / 16
)
