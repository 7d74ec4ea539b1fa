package boilerplate

import (
	"golang.org/x/net/html"

	"github.com/trawl/trawl/internal/limits/work"
)

const (
	// maxShellProse is the most that a page says before a script shows its content:
	// a headline, a byline and a hint.
	maxShellProse = 300
	// minHiddenProse is the least that counts as hidden content.
	minHiddenProse = 30
)

// hiddenContent returns the hidden element that has the page's content, if the
// visible part has next to none. Some sites hide an article until a script has run.
func (s *Selection) hiddenContent(meter *work.Meter) (best *html.Node) {
	visible := s.total()
	if visible.prose() > maxShellProse {
		return nil
	}
	most := max(visible.prose(), 2*visible.paragraph, minHiddenProse)
	for _, n := range s.page.hidden {
		if (nameReader{}).read(n)&neverContent != 0 {
			continue
		}
		part := segment(meter, n, nil)
		if prose := part.within(part.root).prose(); prose > most {
			best, most = n, prose
		}
		part.release()
	}
	return best
}

// neverContent are the names of elements that are hidden until the reader asks for them.
const neverContent = 1<<dialogName | 1<<menuName | 1<<navTag | 1<<formTag | 1<<signupName | 1<<commentName | 1<<legalName | 1<<adName
