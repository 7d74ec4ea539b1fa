// Command trawl is a web crawler that never loses a page.
//
// It accepts certificates with a negative serial number, as browsers do.
//
//go:debug x509negativeserial=1
package main

import (
	"os"

	"github.com/trawl/trawl/cmd/trawl/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
