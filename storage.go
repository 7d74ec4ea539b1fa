package trawl

// Storage is what the scripts of one origin have put in a browser's localStorage,
// sessionStorage and IndexedDB. Like a cookie, it may hold a login.
type Storage struct {
	Local   map[string]string `json:"local,omitempty"`
	Session map[string]string `json:"session,omitempty"`
	// Databases has each IndexedDB database as JSON, in a form that is the fetcher's own.
	Databases map[string]string `json:"databases,omitempty"`
	// Omitted names what could not be copied, if that may be a login.
	Omitted string `json:"omitted,omitempty"`
}
