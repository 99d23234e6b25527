package filereader

// IsCurrent reports whether Infer can build on the layout, which it cannot if another release made it.
func (l *Layout) IsCurrent() bool { return l.Version == layoutVersion }
