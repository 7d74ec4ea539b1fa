package repair

// Report is what a repair found. With no fixes and no problems, nothing is broken.
type Report struct {
	Run   int `json:"run"`   // the number of the run that gave the examples
	Pages int `json:"pages"` // how many were read

	Fixes    []Fix     `json:"fixes"`
	Problems []Problem `json:"problems"`
	// Notes are facts that do not keep the spider from being repaired.
	Notes []string `json:"notes"`

	// Diff shows the fixes in the unified format, even if there are problems.
	Diff string `json:"diff"`
	// Repaired is the new content of the file. It is nil if there are no fixes, or any problem.
	Repaired []byte `json:"-"`
}

// A Fix replaces one rule.
type Fix struct {
	// Rule names it, as "shop.price", "shop.each" or "list.follow[2]".
	Rule string `json:"rule"`
	Line int    `json:"line"` // in the file before the repair
	// Old and New are YAML.
	Old string `json:"old"`
	New string `json:"new"`
	// Fault says what is wrong with the old rule.
	Fault    string   `json:"fault"`
	Evidence Evidence `json:"evidence"`
}

// Evidence is how a new rule was checked.
type Evidence struct {
	// Unit is what the numbers count: "page", "row" or "link".
	Unit string `json:"unit"`
	// Learned is how many the rule was learned from, and Checked how many others it was tried on.
	Learned int `json:"learned"`
	Checked int `json:"checked"`
	// Of those checked, Same had the last run's value, and Changed had another of the same kind.
	Same    int `json:"same"`
	Changed int `json:"changed"`
	// Samples are a few of those checked.
	Samples []Sample `json:"samples"`
}

// A Sample is a rule's result in one place. The values are as in JSON.
type Sample struct {
	URL     string `json:"url"`
	LastRun any    `json:"last_run"`
	OldRule any    `json:"old_rule"`
	NewRule any    `json:"new_rule"`
}

// A Problem keeps the spider from being repaired.
type Problem struct {
	Kind ProblemKind `json:"kind"`
	// Rule names a rule as in a [Fix], or a parser.
	Rule    string `json:"rule"`
	Line    int    `json:"line"`
	Message string `json:"message"`
	URL     string `json:"url,omitempty"` // a page that shows the problem
}

// ProblemKind is the cause of a problem.
type ProblemKind string

const (
	// Gone is a rule whose values or links are no longer on the pages.
	Gone ProblemKind = "gone"
	// Unverified is a broken rule for which no other passed the check.
	Unverified ProblemKind = "unverified"
	// TooLittleEvidence is a broken rule with too few examples to learn from and to check on.
	TooLittleEvidence ProblemKind = "too little evidence"
	// Unavailable is a parser whose pages could not be fetched.
	Unavailable ProblemKind = "unavailable"
	// Unrecognized is a parser whose pages show nothing that the last run found, as block pages do.
	Unrecognized ProblemKind = "unrecognized"
)
