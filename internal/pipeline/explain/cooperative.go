package explain

import "github.com/ptxlink/ptxlink/internal/pipeline/pack"

// IsCooperative reports whether a kernel reaches code in PTX that synchronises its grid.
func IsCooperative(p pack.Program, kernel string) bool { return reachOf(p, kernel).readsGrid }
