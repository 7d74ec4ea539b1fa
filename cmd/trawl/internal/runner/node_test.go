package runner

import (
	"encoding/json"
	"errors"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/cmd/trawl/internal/connect"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/testing/testsite"
)

func TestAPlainNodeLeavesLabelledRequestsOfAJobThatHasWorkers(t *testing.T) {
	for _, remote := range []bool{true, false} {
		site := testsite.Serve(t, testsite.Page("page"))
		stored, _ := json.Marshal(jobspec.Spec{Name: "a", Starts: jobspec.Starts{URLs: []string{site.URL}}, Remote: remote})
		var cfg engine.Config
		var opened connect.Closers
		if _, _, err := loadSpec(t.Context(), stored, jobspec.Options{}, &cfg, &opened); err != nil {
			t.Fatal(err)
		}
		if _, err := cfg.Fetcher.Fetch(t.Context(), &trawl.Request{URL: site.URL + "/plain"}); err != nil {
			t.Error(err)
		}
		_, err := cfg.Fetcher.Fetch(t.Context(), &trawl.Request{URL: site.URL + "/labelled", Worker: "cn"})
		e, _ := errors.AsType[*trawl.Error](err)
		if left := e != nil && e.Blameless; left != remote || (site.Count("/labelled") == 0) != remote {
			t.Errorf("with workers %v: %v, after %q", remote, err, site.Targets())
		}
		opened.CloseAll()
	}
}
