// Package token finds the token that servers and workers require and that their
// clients send: the one in the environment, or else the user's own, from a file.
package token

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"strings"
)

// Variable has no flag, since a flag shows in the list of processes.
const Variable = "TRAWL_TOKEN"

// FromEnvironment returns the value of Variable, or "".
func FromEnvironment() string { return strings.TrimSpace(os.Getenv(Variable)) }

// ForServer returns the token that a server requires. The path is that of the
// user's token file, or "" if the token came from the environment.
func ForServer() (token, path string, err error) {
	if token = FromEnvironment(); token != "" {
		return token, "", nil
	}
	token, path, err = fromFile()
	if errors.Is(err, errNoFile) {
		err = fmt.Errorf("%w; set %s to a long random text, or let trawl write to its configuration folder (%s)", err, Variable, folderVariable())
	}
	return token, path, err
}

// ForClient returns the token to send to a URL, or "". The token in the user's
// file never leaves this machine.
func ForClient(address string) (string, error) {
	if token := FromEnvironment(); token != "" || !isLoopback(address) {
		return token, nil
	}
	// A client also makes the file, since it may start before its worker does.
	token, _, err := fromFile()
	if errors.Is(err, errNoFile) {
		return "", nil // the server may need none, and says so if it does
	}
	return token, err
}

// isLoopback resolves no name, since DNS may answer differently the next time.
func isLoopback(address string) bool {
	u, err := url.Parse(address)
	if err != nil {
		return false
	}
	ip, err := netip.ParseAddr(u.Hostname())
	if err != nil {
		return strings.EqualFold(u.Hostname(), "localhost")
	}
	return ip.IsLoopback()
}
