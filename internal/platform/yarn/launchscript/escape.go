package launchscript

// Escape returns a variable's value such that the process gets it exactly as it is.
func Escape(value string) string { return escaper.Replace(value) }
