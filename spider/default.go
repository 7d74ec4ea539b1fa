package spider

import (
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/trawl/trawl/internal/values"
	"github.com/trawl/trawl/spider/internal/yamltree"
)

// defaultValue reads a field's default as the field's type.
func (c *fieldCompiler) defaultValue(n *node, w *way) any {
	if n.Kind == yamltree.Null || w.as == "" || isDataType(w.as) || w.fields != nil || w.expr != nil || w.as == "range" && n.Kind == yamltree.Map {
		return c.constant(n)
	}
	if n.Kind == yamltree.List && w.all {
		all := []any{}
		for _, item := range n.Items {
			all = append(all, c.defaultValue(item, w))
		}
		return all
	}
	value, _ := read(c.nodeReader, n, func(text string) (any, error) {
		value, err := w.readConstant(text)
		if errors.Is(err, values.ErrNone) {
			return nil, fmt.Errorf("the default %q is not of the type %s; give one that is, or leave it out for null", clip(text), w.as)
		}
		if err != nil {
			return nil, fmt.Errorf("the default %q cannot be read as %s: %w", clip(text), w.as, err)
		}
		return value, nil
	})
	return value
}

// readConstant reads text from the spider as the way's type.
func (w *way) readConstant(text string) (any, error) {
	switch w.as {
	case "int", "float":
		return w.readNumber(text, true)
	case "range":
		return w.readRange(text)
	case "bool":
		return values.Bool(text)
	case "date":
		if date, err := w.readDate(text, time.Time{}); err == nil {
			return date, nil
		}
		return values.Reference{Zone: w.zone}.Date(text, w.locale)
	case "url":
		u, err := url.Parse(text)
		if text != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
			return nil, errors.New("give an absolute http or https URL")
		}
	}
	return text, nil
}
