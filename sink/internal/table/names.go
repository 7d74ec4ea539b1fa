package table

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// aliasEnd is how an alias ends. A name that ends so gets an alias too, so that
// it cannot pass for another's.
var aliasEnd = regexp.MustCompile(`(?i)__[0-9a-f]{12}$`)

const aliasEndSize = 14

// Naming is what a destination allows in the name of a column, table or file.
type Naming struct {
	MaxBytes int
	Allows   func(rune) bool
	// Barred, if set, matches names that are the destination's own.
	Barred *regexp.Regexp
}

// Printable allows all but control characters, and those beyond U+FFFF, which
// MySQL has no room for in a name.
func Printable(r rune) bool { return !unicode.IsControl(r) && r < utf8.RuneError }

// Names keeps apart the names in one table, database or folder, even where case
// does not. It needs no record but the names in use.
type Names struct {
	naming        Naming
	exact, folded map[string]bool
}

// NewNames returns a set with no name in use.
func NewNames(naming Naming) *Names { return &Names{naming, map[string]bool{}, map[string]bool{}} }

func fold(name string) string { return strings.ToLower(strings.ToUpper(name)) }

// Use notes that a name is in use.
func (n *Names) Use(name string) { n.exact[name], n.folded[fold(name)] = true, true }

// For returns the name to use for the wanted one: itself if it can be, and else
// an alias, which is as much of it as is allowed and a digest of the whole.
func (n *Names) For(wanted string) string {
	plain := strings.Map(func(r rune) rune {
		if n.naming.Allows(r) {
			return r
		}
		return '_'
	}, strings.Trim(wanted, " ."))
	if n.naming.Barred != nil && n.naming.Barred.MatchString(plain) {
		plain = "_" + plain
	}
	legal := plain == wanted && plain != "" && len(plain) <= n.naming.MaxBytes && !aliasEnd.MatchString(plain)
	if legal && (n.exact[wanted] || !n.folded[fold(wanted)]) {
		return wanted
	}
	digest := sha256.Sum256([]byte(wanted))
	plain = strings.ToValidUTF8(plain[:min(len(plain), n.naming.MaxBytes-aliasEndSize)], "")
	return fmt.Sprintf("%s__%x", plain, digest[:6])
}

// IsAlias reports whether a name is the alias of a wanted one that is legal but taken.
func IsAlias(name, wanted string) bool {
	digest := sha256.Sum256([]byte(wanted))
	return strings.HasSuffix(name, fmt.Sprintf("__%x", digest[:6]))
}
