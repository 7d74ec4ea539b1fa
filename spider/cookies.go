package spider

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/trawl/trawl/internal/web/weburl"
	"github.com/trawl/trawl/spider/internal/yamltree"
)

func (c *compiler) cookies(n *node) []*http.Cookie {
	if !c.local(n, "a cookies file") {
		return nil
	}
	cookies, _ := read(c.nodeReader, n, func(path string) ([]*http.Cookie, error) {
		if !filepath.IsAbs(path) {
			path = filepath.Join(filepath.Dir(c.File), path)
		}
		c.cookiesFile = path
		file, err := readFile(path)
		if err != nil {
			return nil, err
		}
		text, problem := yamltree.Decode(file)
		if problem != nil {
			return nil, fmt.Errorf("%s:%d: %s", path, problem.Line, problem.Message)
		}
		return parseCookies(path, string(text))
	})
	return cookies
}

// parseCookies reads the cookies.txt that curl and browsers' extensions write. Its
// errors quote nothing of the file.
func parseCookies(path, text string) (all []*http.Cookie, err error) {
	var expired int
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimPrefix(strings.TrimLeft(line, " \t"), "#HttpOnly_")
		if line == "" || line[0] == '#' {
			continue
		}
		cookie, err := parseCookie(line)
		switch {
		case err != nil:
			return nil, fmt.Errorf("%s:%d: %w", path, i+1, err)
		case !cookie.Expires.IsZero() && cookie.Expires.Before(time.Now()):
			expired++
		default:
			all = append(all, cookie)
		}
	}
	switch {
	case len(all) > 0:
		return all, nil
	case expired > 0:
		return nil, fmt.Errorf("every cookie in %s has expired; export them again", path)
	}
	return nil, fmt.Errorf("%s holds no cookies", path)
}

func parseCookie(line string) (*http.Cookie, error) {
	f := strings.Split(line, "\t")
	if len(f) == 1 { // pasting turns tabs into spaces
		if f = strings.Fields(line); len(f) > 7 {
			f = append(f[:6], strings.Join(f[6:], " "))
		}
	}
	if len(f) < 6 || strings.TrimSpace(strings.Join(f[min(len(f), 7):], "")) != "" {
		return nil, errors.New("a line of a cookies.txt has seven columns: domain, subdomains, path, secure, expiry, name and value")
	}
	f = append(f, "")
	wide, wideErr := strconv.ParseBool(f[1])
	secure, secureErr := strconv.ParseBool(f[3])
	expires, expiresErr := strconv.ParseFloat(cmp.Or(f[4], "0"), 64)
	host, hostErr := weburl.Parse("http://" + strings.TrimPrefix(f[0], "."))
	if errors.Join(wideErr, secureErr, expiresErr, hostErr) != nil {
		return nil, errors.New("a line of a cookies.txt begins with a domain, TRUE or FALSE, a path, TRUE or FALSE, and a Unix time")
	}
	cookie := &http.Cookie{Domain: host.Hostname(), Path: f[2], Secure: secure, Name: f[5], Value: strings.TrimSpace(f[6])}
	if wide {
		cookie.Domain = "." + cookie.Domain
	}
	if expires > 0 {
		cookie.Expires = time.Unix(int64(min(expires, 1e11)), 0).UTC()
	}
	return cookie, nil
}
