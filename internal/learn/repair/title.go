package repair

import (
	"context"
	"regexp"
	"slices"

	"github.com/trawl/trawl/internal/learn/field"
)

var titleSelector = regexp.MustCompile(`(?i)\b(h[1-6]|title|heading|headline)\b`)

// cutsTitle reports whether a new rule takes the value from a part of a title, where the old
// one did not. A tag that is gone from the page may still be a word of its heading.
func (j judge) cutsTitle(ctx context.Context, c *candidate) (bool, error) {
	if slices.ContainsFunc(j.ways, cutsNamedTitle) {
		return false, nil
	}
	var sources []ways
	for _, w := range c.ways {
		if cuts(w) && !j.keepsContext(w, j.old[c.learned[0]]) {
			sources = append(sources, ways{w.Only(append(sourceKeys(), "attr")...)})
		}
	}
	if len(sources) == 0 {
		return false, nil
	}
	texts, err := j.read(ctx, sources...)
	if err != nil {
		return false, err
	}
	for _, i := range c.learned {
		example, related := field.Example{Scope: j.rows[i].Scope, Value: j.old[i]}, j.related(i)
		if slices.ContainsFunc(texts, func(byRow []any) bool { return field.IsOnlyInTitle(field.Display(byRow[i]), example, related) }) {
			return true, nil
		}
	}
	return false, nil
}

// cuts reports whether a way may take only a part of its match.
func cuts(w way) bool {
	return w.Has("regex", "expr") || slices.Contains([]string{"int", "float", "date"}, w.Get("as").Text())
}

func cutsNamedTitle(w way) bool {
	return cuts(w) && titleSelector.MatchString(w.Get("css").Text()+" "+w.Get("xpath").Text()+" "+w.Get("json").Text())
}

// keepsContext reports whether a way has the old regex, and that needs other text beside the
// value, as `\((\d+)\)` does. Then a match is no coincidence.
func (j judge) keepsContext(w way, value any) bool {
	source := w.Get("regex").Text()
	old, err := regexp.Compile(source)
	return err == nil && source == j.ways[0].Get("regex").Text() && !old.MatchString(field.Display(value))
}
