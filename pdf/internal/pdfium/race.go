//go:build race

package pdfium

// interpret says not to compile the engine, which the race detector makes very slow.
const interpret = true
