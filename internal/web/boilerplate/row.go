package boilerplate

// features has room for any index that a tree can hold.
type features [256]float32

// A row collects the features of one block. A change to them needs a new model:
// see bench/corpus/train.py.
type row struct {
	values features
	length uint8
	// For training, each value also gets a label: the current topic, and its own name.
	labels *[256][2]string
	topic  string
}

func (r *row) add(label string, value float32) {
	r.values[r.length] = value
	if r.labels != nil {
		r.labels[r.length] = [2]string{r.topic, label}
	}
	r.length++
}

func (r *row) count(label string, n int) { r.add(label, float32(n)) }

func (r *row) size(label string, n int32) { r.add(label, float32(n)) }

func (r *row) share(label string, part, whole int32) {
	r.add(label, float32(part)/float32(max(whole, 1)))
}

func (r *row) flag(label string, set bool) {
	var value float32
	if set {
		value = 1
	}
	r.add(label, value)
}
