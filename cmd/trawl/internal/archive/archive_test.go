package archive

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/fetch"
	"github.com/trawl/trawl/internal/testing/testserver"
	"github.com/trawl/trawl/internal/testing/testsite"
)

// shelf is an archive's folder, and a site to fill it from.
type shelf struct {
	*testing.T
	dir    string
	routes testsite.Routes
	site   *testsite.Site
}

func newShelf(t *testing.T, routes testsite.Routes) *shelf {
	return &shelf{T: t, dir: filepath.Join(t.TempDir(), "100% 档案"), routes: routes, site: testsite.Serve(t, routes)}
}

func (s *shelf) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *shelf) open() (*Writer, trawl.Fetcher) {
	client, err := fetch.New(fetch.Config{})
	s.check(err)
	s.Cleanup(func() { _ = client.Close() })
	w, err := Open(s.Context(), s.dir)
	s.check(err)
	return w, w.Wrap(client)
}

func (s *shelf) request(path string, header ...string) *trawl.Request {
	req := &trawl.Request{URL: s.site.URL + path, Parser: "page", Header: http.Header{}}
	for pair := range slices.Chunk(header, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	return req
}

// night archives requests, and returns their statuses.
func (s *shelf) night(requests ...*trawl.Request) (statuses []int) {
	w, fetcher := s.open()
	for _, req := range requests {
		resp, err := fetcher.Fetch(s.Context(), req)
		s.check(err)
		statuses = append(statuses, resp.Status)
	}
	s.check(w.Close())
	return statuses
}

// replays checks the body, or the start of the error, that a request gets.
func (s *shelf) replays(req *trawl.Request, want string) {
	s.Helper()
	p, err := Replay(s.Context(), s.dir)
	s.check(err)
	defer p.Close()
	resp, err := p.Fetch(s.Context(), req)
	if e, ok := errors.AsType[*trawl.Error](err); err == nil && string(resp.Body) != want || err != nil && (!ok || e.Retry || e.Reason != want) {
		s.Errorf("%s: %+v, %v; want %q", req.URL, resp, err, want)
	}
}

func (s *shelf) files(pattern string) []string {
	paths, err := filepath.Glob(filepath.Join(s.dir, pattern))
	s.check(err)
	return paths
}

// text returns all that the WARC files hold.
func (s *shelf) text() string {
	var all strings.Builder
	for _, path := range s.files("*.warc.gz") {
		raw, err := os.ReadFile(path)
		s.check(err)
		z, err := gzip.NewReader(bytes.NewReader(raw))
		s.check(err)
		_, err = io.Copy(&all, z)
		s.check(err)
	}
	return all.String()
}

// accepted has an independent reader check every digest.
func (s *shelf) accepted() {
	s.Run("warcio", func(t *testing.T) {
		out, err := exec.CommandContext(t.Context(), testserver.Warcio(t), append([]string{"check", "-v"}, s.files("*.warc.gz")...)...).CombinedOutput()
		if err != nil || !bytes.Contains(out, []byte("digest pass")) {
			t.Errorf("warcio check: %v\n%s", err, out)
		}
	})
}

func tagged(tag, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if w.Header().Set("Etag", tag); r.Header.Get("If-None-Match") == tag {
			w.WriteHeader(http.StatusNotModified)
		} else {
			testsite.Body("text/html", body)(w, r)
		}
	}
}

func TestUnchangedPagesAreRevisits(t *testing.T) {
	s := newShelf(t, testsite.Routes{"/tagged": tagged(`"1"`, "first"), "/plain": testsite.Body("text/html", "unchanging")})
	asking := func(tag string) *trawl.Request { return s.request("/tagged", "If-None-Match", tag) }
	if got := s.night(asking(`"1"`), s.request("/plain")); got[0] != 200 {
		t.Errorf("a page that the archive lacks was answered %d", got[0])
	}
	if got := s.night(asking(`"1"`), s.request("/plain")); got[0] != 304 {
		t.Errorf("a page that the archive has was answered %d", got[0])
	}
	text := s.text()
	if strings.Count(text, "unchanging") != 1 || strings.Count(text, profileNotModified) != 1 || strings.Count(text, profileSamePayload) != 1 {
		t.Errorf("the archive holds:\n%s", text)
	}
	s.replays(s.request("/tagged"), "first")
	s.replays(s.request("/plain"), "unchanging")

	s.routes["/tagged"] = tagged(`"2"`, "second") // seen on a night without the archive
	s.night(asking(`"2"`))
	s.replays(s.request("/tagged"), "second")
	s.accepted()

	for _, path := range s.files("*.warc.gz") {
		if captures, _, _ := scan(t.Context(), path, ""); len(captures) == 2 && !captures[0].Revisit {
			s.check(os.Remove(path))
		}
	}
	s.replays(s.request("/plain"), "not in the archive")
	s.night(s.request("/plain"))
	s.replays(s.request("/plain"), "unchanging")
}

func TestWhatIsKept(t *testing.T) {
	s := newShelf(t, testsite.Routes{
		"/search": func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) },
		"/private": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Set-Cookie", "session=hush")
			w.Header().Set("Content-Encoding", "gzip")
			z := gzip.NewWriter(w)
			_, _ = z.Write([]byte("\x00\xff\r\n\r\nWARC/1.1"))
			_ = z.Close()
		},
		"/robots.txt": testsite.Body("text/plain", "Crawl-delay: 9\nDisallow: /x"),
		"/photo":      testsite.Body("image/png", "pixels"),
		"/down":       testsite.Status(503, "Retry-After", "60"),
	})
	post := func(body, parser string) *trawl.Request {
		return &trawl.Request{URL: s.site.URL + "/search", Method: "POST", Body: []byte(body), Parser: parser}
	}
	robots := &trawl.Request{URL: s.site.URL + "/robots.txt", Purpose: trawl.ForRobots, CutBody: true}
	login := post("password=hush", "")
	login.Purpose = trawl.ForLogin
	photo := s.request("/photo")
	photo.HTMLOnly = true
	s.night(post("q=1", "page"), post("q=2", "page"), login, robots, photo, s.request("/down"),
		s.request("/private", "Cookie", "hush", "Authorization", "hush", "X-Key", "hush"))
	if text := s.text(); strings.Contains(text, "hush") {
		t.Errorf("a credential was archived:\n%s", text)
	}
	s.replays(post("q=1", "other"), "q=1")
	s.replays(post("q=2", "page"), "q=2")
	s.replays(post("q=3", "page"), "not in the archive")
	s.replays(s.request("/private"), "\x00\xff\r\n\r\nWARC/1.1")
	s.replays(robots, "Crawl-delay: 9\nDisallow: /x")
	s.replays(photo, "")
	s.replays(s.request("/photo"), "not in the archive")
	s.replays(s.request("/down"), "HTTP 503")
	s.accepted()
}

func TestOneURLForTwoParsers(t *testing.T) {
	s := newShelf(t, testsite.Routes{"/": func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.Header.Get("X-City")) }})
	in := func(city string) *trawl.Request {
		req := s.request("/", "X-City", city)
		req.Parser = city
		return req
	}
	s.night(in("paris"), in("rome"))
	s.replays(in("paris"), "paris")
	s.replays(in("rome"), "rome")
}

func TestRotationAndItsIndex(t *testing.T) {
	s := newShelf(t, nil)
	s.site = testsite.Serve(t, testsite.Tree(30))
	w, fetcher := s.open()
	w.files.maxBytes = 4000
	for i := range 30 {
		_, err := fetcher.Fetch(t.Context(), s.request("/"+strconv.Itoa(i)))
		s.check(err)
	}
	s.check(w.Close())
	var lines int
	for _, path := range s.files("*.warc.gz") {
		captures, _, err := scan(t.Context(), path, filepath.Base(path))
		index, _ := os.ReadFile(strings.TrimSuffix(path, ".warc.gz") + ".cdxj")
		if lines += len(captures); err != nil || !bytes.Equal(index, cdxj(captures)) {
			t.Errorf("the index of %s is not what the file holds: %v\n%s", path, err, index)
		}
	}
	if files := len(s.files("*.warc.gz")); files < 3 || lines != 30 || len(s.files("*")) != 2*files+1 {
		t.Errorf("%d captures in %q", lines, s.files("*"))
	}
	if got := surt("https://www.Example.com:8443/A/?b=2&a=1"); got != "com,example:8443)/a?a=1&b=2" {
		t.Errorf("sorted as %s", got)
	}
}

func TestAFileCutAtAnyByteIsSalvaged(t *testing.T) {
	s := newShelf(t, testsite.Routes{"/a": testsite.Body("text/html", "A"), "/b": testsite.Body("text/html", "B")})
	s.night(s.request("/a"), s.request("/b"))
	path := s.files("*.warc.gz")[0]
	whole, err := os.ReadFile(path)
	s.check(err)
	captures, _, err := scan(t.Context(), path, "")
	s.check(err)
	x, err := openIndex(t.Context(), s.dir, true)
	s.check(err)
	defer func() { s.check(x.close()) }()
	for cut := 0; cut < len(whole); cut += 61 {
		s.check(errors.Join(os.RemoveAll(path), os.WriteFile(path+openSuffix, whole[:cut], 0o644), x.salvage(t.Context())))
		got, _, err := scan(t.Context(), path, "")
		want := slices.DeleteFunc(slices.Clone(captures), func(c capture) bool { return c.Offset+c.Length > int64(cut) })
		if len(got) != len(want) || err != nil && len(want) > 0 || len(s.files("*.open")) > 0 {
			t.Fatalf("cut at %d: %d captures, want %d; %v", cut, len(got), len(want), err)
		}
	}
}

func TestALiveWritersFileIsLeftAlone(t *testing.T) {
	s := newShelf(t, testsite.Routes{"/a": testsite.Body("text/html", "A")})
	w, fetcher := s.open()
	_, err := fetcher.Fetch(t.Context(), s.request("/a"))
	s.check(err)
	if s.night(); len(s.files("*.open")) != 1 {
		t.Errorf("the folder has %q", s.files("*"))
	}
	s.check(w.Close())
	s.replays(s.request("/a"), "A")
}

func TestAnArchiveThatFailsHaltsTheCrawl(t *testing.T) {
	s := newShelf(t, nil)
	w, _ := s.open()
	defer w.Close()
	s.check(os.RemoveAll(s.dir))
	_, err := w.Wrap(trawl.FetcherFunc(func(context.Context, *trawl.Request) (*trawl.Response, error) {
		return &trawl.Response{Status: 200}, nil
	})).Fetch(t.Context(), s.request("/"))
	if e, ok := errors.AsType[*trawl.Error](err); !ok || !e.Halt || !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the page got %v", err)
	}
}

func FuzzReadRecord(f *testing.F) {
	f.Add("WARC/1.1\r\nWARC-Type: response\r\nContent-Length: 27\r\n\r\nHTTP/1.1 200 OK\r\nA: b\r\n\r\nhi\r\n\r\n")
	f.Add("WARC/1.1\r\nWARC-Type: revisit\r\nContent-Length: -1\r\n\r\n")
	f.Fuzz(func(t *testing.T, text string) {
		s, err := readRecord(bufio.NewReader(strings.NewReader(text)), true)
		if length, _ := strconv.Atoi(s.fields.Get("Content-Length")); err == nil && len(s.body) > 0 && (len(s.body) > length || !strings.Contains(text, string(s.body))) {
			t.Errorf("the body %q is not within the record's block", s.body)
		}
	})
}
