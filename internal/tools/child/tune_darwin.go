package child

// widenPipe does nothing, since macOS has no way to ask.
func widenPipe(uintptr) {}

// withSlackTimers only calls start, since macOS has no slack to inherit.
func withSlackTimers(start func()) { start() }
