package boilerplate

import (
	"bytes"
	_ "embed"
	"encoding/binary"
	"fmt"
	"math"
	"sync"
)

// treeDepth is the depth of every tree. A shallower branch is stored with its leaf repeated.
const treeDepth = 6

// A tree is a decision tree. The children of node n are 2n and 2n+1, and the root is 1.
type tree struct {
	Features   [leaves]uint8
	Thresholds [leaves]float32
	Leaves     [leaves]float32
}

const leaves = 1 << treeDepth

// child returns the node to which the features lead from node n.
func (t *tree) child(n uint, features *features) uint {
	// The sign of the difference picks the child, with no branch to mispredict.
	difference := t.Thresholds[n%leaves] - features[t.Features[n%leaves]]
	return 2*n + uint(math.Float32bits(difference)>>31)
}

// A forest is a model of gradient-boosted trees. Their number is a multiple of four.
type forest []tree

// certain is the sum, in log-odds, past which the remaining trees are skipped. Most
// blocks are plainly boilerplate or content, so this saves most of the work.
const certain = 3

// probability returns how likely the block with these features is to be content.
func (f forest) probability(features *features) float32 {
	var sum float32
	// The processor can walk four trees at once in little more time than one.
	for i := 0; i < len(f) && sum > -certain && sum < certain; i += 4 {
		t := (*[4]tree)(f[i:])
		var a, b, c, d uint = 1, 1, 1, 1
		for range treeDepth {
			a = t[0].child(a, features)
			b = t[1].child(b, features)
			c = t[2].child(c, features)
			d = t[3].child(d, features)
		}
		sum += t[0].Leaves[a%leaves] + t[1].Leaves[b%leaves] + t[2].Leaves[c%leaves] + t[3].Leaves[d%leaves]
	}
	return float32(1 / (1 + math.Exp(-float64(sum))))
}

type model struct {
	features int // how many it was trained on
	trees    forest
}

//go:embed model.bin
var modelFile []byte

var builtIn = sync.OnceValue(func() model {
	m, err := readModel(modelFile)
	if err != nil {
		panic(err) // the file is compiled in, and a test reads it
	}
	return m
})

// readModel reads a header and then the trees, all little-endian.
func readModel(file []byte) (model, error) {
	r := bytes.NewReader(file)
	var header struct{ Features, Trees uint16 }
	if err := binary.Read(r, binary.LittleEndian, &header); err != nil {
		return model{}, fmt.Errorf("read the model's header: %w", err)
	}
	trees := make(forest, header.Trees)
	if err := binary.Read(r, binary.LittleEndian, trees); err != nil {
		return model{}, fmt.Errorf("read the model's trees: %w", err)
	}
	return model{int(header.Features), trees}, nil
}
