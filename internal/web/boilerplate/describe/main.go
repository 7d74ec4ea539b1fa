// Command describe gives bench/corpus/train.py the blocks of pages and their features, so that
// training uses the same code as a crawl.
//
// It reads a line of JSON for each page, {"path", "variant"}. It answers
// with a line {"texts": [...], "labels": [...]} and then the features of
// each block, as little-endian float32.
package main

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"log"
	"os"

	"github.com/trawl/trawl/internal/web/boilerplate"
	"github.com/trawl/trawl/internal/web/markdown"
)

type request struct {
	Path    string              `json:"path"`
	Variant boilerplate.Variant `json:"variant"`
}

func main() {
	in, out := json.NewDecoder(os.Stdin), bufio.NewWriter(os.Stdout)
	for in.More() {
		var r request
		if err := in.Decode(&r); err != nil {
			log.Fatal(err)
		}
		if err := answer(out, r); err != nil {
			log.Fatalf("%s: %v", r.Path, err)
		}
	}
}

func answer(out *bufio.Writer, r request) error {
	source, err := os.ReadFile(r.Path)
	if err != nil {
		return err
	}
	tree, err := markdown.ParsePage(nil, source)
	if err != nil {
		return err
	}
	defer tree.Release()
	boilerplate.RestoreStreamed(tree.Unwrap(), source)
	examples := boilerplate.Describe(tree.Unwrap(), r.Variant)
	if err := json.NewEncoder(out).Encode(map[string][]string{"texts": examples.Texts, "labels": examples.Labels}); err != nil {
		return err
	}
	for _, features := range examples.Features {
		if err := binary.Write(out, binary.LittleEndian, features); err != nil {
			return err
		}
	}
	return out.Flush()
}
