package trawl

// Action is one thing that a browser does on a page before the page is read. Exactly one
// of Scroll, Click, Fill, Press and Wait is set. docs/rendering.md describes them.
//
// A selector is CSS, and may end in :contains("TEXT").
type Action struct {
	// Scroll is "end" to scroll the page, and whatever scrolls in it, until nothing more
	// loads. A selector scrolls only that element.
	Scroll string `json:"scroll,omitempty"`
	// Click is the selector of an element to click.
	Click string `json:"click,omitempty"`
	// Fill is the selector of a form control that is given Value.
	Fill  string `json:"fill,omitempty"`
	Value string `json:"value,omitempty"`
	// Press names a key, such as "Enter".
	Press string `json:"press,omitempty"`
	// Wait is a time, such as "2s", or else a selector that must match.
	Wait string `json:"wait,omitempty"`

	// Repeat makes a Click go on until it loads nothing more.
	Repeat bool `json:"repeat,omitempty"`
	// Times repeats a Scroll or a Click at most this often. The rest is not wanted.
	Times int `json:"times,omitempty"`
	// Max is the limit on repeats: 100. A page that has more is [Response.Partial].
	Max int `json:"max,omitempty"`
	// Optional skips the action if its element is not there. Otherwise the page fails.
	Optional bool `json:"optional,omitempty"`
}
