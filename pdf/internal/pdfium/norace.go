//go:build !race

package pdfium

const interpret = false
