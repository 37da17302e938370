package child

// widenPipe does nothing, since macOS has no way to ask.
func widenPipe(uintptr) {}
