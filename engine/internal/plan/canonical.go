package plan

import (
	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/task"
	"github.com/trawl/trawl/internal/corpus"
	"github.com/trawl/trawl/internal/web/dom"
)

// NoteCanonical records the URL that a page names as canonical, if the run dedupes its items.
func (p *Plan) NoteCanonical(t *task.Task, out *trawl.Output) {
	page := t.Response
	if !p.Identity.Dedupe || len(out.Items) == 0 || len(page.Body) == 0 || !page.IsHTML() {
		return
	}
	ref := dom.Canonical(page.UTF8())
	if ref == "" {
		return
	}
	u, err := Resolve(page, ref)
	// The link in an application's shell is the same for all of its routes.
	if err == nil && (t.URL.Route() == "" || u.Route() != "") {
		t.Result.Detail = task.Clip(corpus.CanonicalDetail(p.Scope.Clean(u).String()))
	}
}
