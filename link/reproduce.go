package link

func (l *linker) writeReproducer() error { return nil }
