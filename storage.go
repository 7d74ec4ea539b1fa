package trawl

// Storage is what the scripts of one origin have put in a browser's localStorage and
// sessionStorage. Like a cookie, it may hold a login.
type Storage struct {
	Local   map[string]string `json:"local,omitempty"`
	Session map[string]string `json:"session,omitempty"`
}
