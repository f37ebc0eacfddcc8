// Package moving tests moved blocks from other providers, through the real CLIs.
package moving
