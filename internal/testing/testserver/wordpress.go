package testserver

import (
	"bytes"
	"cmp"
	"embed"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"
)

//go:embed wordpress
var wordPressScripts embed.FS

// The themes that [WordPressSite.SwitchTheme] accepts. The markup of a classic
// theme and of a block theme has almost nothing in common.
const (
	ClassicTheme    = "twentytwentyone"
	BlockTheme      = "twentytwentythree"
	OtherBlockTheme = "twentytwentytwo"
)

// WordPressSite is a running WordPress. Its home page lists ten posts to a page.
// The user "admin" has [AccountPassword], and logs in at /wp-login.php.
type WordPressSite struct {
	URL string // with no final slash

	php, dir string
	env      []string
}

// Post is a WordPress post.
type Post struct {
	ID       int // 0 for a new post
	Title    string
	Content  string    // HTML
	Slug     string    // made from the title if empty
	Author   string    // a display name; "Editor" if empty
	Date     time.Time // now if zero; WordPress hides a post with a later date
	Category string
	Tags     []string
	URL      string // set by SavePosts
}

// Comment is an approved comment on a post.
type Comment struct {
	ID      int // 0 for a new comment
	Post    int
	Parent  int // the comment that it answers, or 0
	Author  string
	Content string
}

// WordPress starts a site that has no posts and uses [ClassicTheme]. It makes no
// requests of its own.
func WordPress(t testing.TB) *WordPressSite {
	t.Helper()
	php, source := Find(t, "php"), filepath.Dir(Find(t, "/usr/share/wordpress/wp-load.php"))
	database, addr := MariaDB(t), FreeAddr(t)
	site := &WordPressSite{URL: "http://" + addr, php: php, dir: Dir(t)}
	site.env = []string{
		"WP_URL=" + site.URL, "WP_DB_HOST=" + database.Addr, "WP_DB_USER=" + Account, "WP_PASSWORD=" + AccountPassword,
	}
	if err := linkWordPress(site.dir, source); err != nil {
		t.Fatal(err)
	}
	manage(t, site, "install", "Field notes")
	site.SwitchTheme(t, ClassicTheme)
	server := &Process{
		Addr: addr, Env: append([]string{"PHP_CLI_SERVER_WORKERS=2"}, site.env...),
		Command: []string{php, "-S", addr, "-t", site.dir, filepath.Join(site.dir, "router.php")},
	}
	server.Start(t)
	return site
}

// linkWordPress fills dir with the scripts, and with links to the rest of source.
func linkWordPress(dir, source string) error {
	scripts, err := fs.Sub(wordPressScripts, "wordpress")
	if err != nil {
		return err
	}
	if err := os.CopyFS(dir, scripts); err != nil {
		return err
	}
	entries, err := os.ReadDir(source)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		err := os.Symlink(filepath.Join(source, entry.Name()), filepath.Join(dir, entry.Name()))
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

// SavePosts adds the posts that have no ID and replaces the others. It returns
// them with their IDs and URLs.
func (s *WordPressSite) SavePosts(t testing.TB, posts ...Post) []Post {
	t.Helper()
	complete := make([]Post, len(posts))
	for i, post := range posts {
		post.Author = cmp.Or(post.Author, "Editor")
		if post.Date.IsZero() {
			post.Date = time.Now()
		}
		complete[i] = post
	}
	return decodeResults[Post](t, manage(t, s, "save_post", complete...))
}

// DeletePosts removes posts, so that their URLs answer 404.
func (s *WordPressSite) DeletePosts(t testing.TB, ids ...int) {
	t.Helper()
	manage(t, s, "delete_post", ids...)
}

// SaveComments adds the comments that have no ID and replaces the others. It
// returns them with their IDs.
func (s *WordPressSite) SaveComments(t testing.TB, comments ...Comment) []Comment {
	t.Helper()
	return decodeResults[Comment](t, manage(t, s, "save_comment", comments...))
}

// SwitchTheme changes the theme of every page.
func (s *WordPressSite) SwitchTheme(t testing.TB, theme string) {
	t.Helper()
	manage(t, s, "switch_theme", theme)
}

// SetOption sets one of WordPress's options, such as posts_per_page.
func (s *WordPressSite) SetOption(t testing.TB, name string, value any) {
	t.Helper()
	manage(t, s, "set_option", []any{name, value})
}

// manage runs an action of manage.php for each argument, and returns the results as JSON.
func manage[T any](t testing.TB, s *WordPressSite, action string, arguments ...T) []byte {
	t.Helper()
	input, err := json.Marshal(append([]T{}, arguments...))
	if err != nil {
		t.Fatal(err)
	}
	script := Process{Command: []string{s.php, filepath.Join(s.dir, "manage.php"), action}, Env: s.env}
	var messages bytes.Buffer
	cmd := script.command()
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &messages
	output, err := cmd.Output()
	if err != nil || !json.Valid(output) {
		t.Fatalf("WordPress: %s: %v\n%s\n%s", action, err, output, &messages)
	}
	return output
}

func decodeResults[T any](t testing.TB, output []byte) (results []T) {
	t.Helper()
	if err := json.Unmarshal(output, &results); err != nil {
		t.Fatal(err)
	}
	return results
}
