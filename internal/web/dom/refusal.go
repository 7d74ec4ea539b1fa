package dom

// A refusal records why the builder leaves a page to html.Parse.
type refusal struct {
	declined string
	// spare is how much more may be spent on what does not grow with the page alone:
	// copying elements and comparing attributes.
	spare int
}

// decline ends the building once the current token is done with.
func (r *refusal) decline(why string) {
	if r.declined == "" {
		r.declined = why
	}
}

func (r *refusal) spend(n int) {
	if r.spare -= n; r.spare < 0 {
		r.decline("too many copies or comparisons")
	}
}
