package download

import (
	"compress/gzip"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/fetch"
	"github.com/trawl/trawl/internal/testing/testsite"
)

func filesIn(dir string) (names []string) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, entry.Name())
		}
		return nil
	})
	return names
}

func TestDownloads(t *testing.T) {
	content := strings.Repeat("0123456789", 30_000)
	site := testsite.Serve(t, testsite.Routes{
		"/a.pdf": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			w.Header().Set("Content-Type", "application/pdf")
			zipped := gzip.NewWriter(w)
			defer zipped.Close()
			_, _ = io.WriteString(zipped, content)
		},
		"/cut": testsite.Raw("HTTP/1.1 200 OK\r\nContent-Length: 500\r\n\r\nshort"),
	})
	client, err := fetch.New(fetch.Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	streaming := trawl.FetcherFunc(func(ctx context.Context, req *trawl.Request) (*trawl.Response, error) {
		resp, err := client.Fetch(ctx, req)
		if err == nil && resp.Status == http.StatusOK && req.Parser == "" && len(resp.Body) > 0 {
			t.Error("the body was held in memory")
		}
		return resp, err
	})
	buffering := trawl.FetcherFunc(func(ctx context.Context, req *trawl.Request) (*trawl.Response, error) {
		return client.Fetch(ctx, &trawl.Request{URL: req.URL, MaxBody: req.MaxBody})
	})
	for _, next := range []trawl.Fetcher{streaming, buffering} {
		dir := t.TempDir()
		get := func(folder, path, parser string, limit int64) (*trawl.Response, error) {
			return Wrap(folder, "file")(next).Fetch(t.Context(), &trawl.Request{URL: site.URL + path, Parser: parser, MaxBody: limit})
		}
		for path, want := range map[string]string{"/a.pdf": "too large", "/cut": "cut body"} {
			if _, err := get(dir, path, "file", 100_000); err == nil || !strings.HasPrefix(err.Error(), want) {
				t.Errorf("%s: %v, want %s", path, err, want)
			}
		}
		if resp, err := get(dir, "/absent", "file", 0); err != nil || resp.Status != http.StatusNotFound {
			t.Errorf("a missing file: %v", err)
		}
		if resp, err := get(dir, "/a.pdf", "page", 0); err != nil || string(resp.Body) != content {
			t.Errorf("another parser's page: %v", err)
		} else if _, err := Saved(resp); err == nil {
			t.Error("another parser's page counts as saved")
		}
		if left := filesIn(dir); left != nil {
			t.Errorf("no download was whole, but there is %q", left)
		}

		resp, err := get(dir, "/a.pdf", "file", 0)
		var out trawl.Output
		if err != nil || Parser("pdf").Parse(t.Context(), resp, &out) != nil {
			t.Fatal(err)
		}
		sum := fmt.Sprintf("%x", sha256.Sum256([]byte(content)))
		path := filepath.ToSlash(dir) + "/a-" + sum[:16] + ".pdf"
		if want := fmt.Sprintf(`{"path":%q,"sha256":%q,"size":300000,"content_type":"application/pdf"}`, path, sum); string(out.Items[0].Data) != want {
			t.Errorf("got %s, want %s", out.Items[0].Data, want)
		}
		if saved, _ := os.ReadFile(path); string(saved) != content || len(filesIn(dir)) != 1 {
			t.Errorf("%d bytes, among %q", len(saved), filesIn(dir))
		}
		if _, err := get(path, "/a.pdf", "file", 0); err == nil || !strings.HasPrefix(err.Error(), notSaved) {
			t.Errorf("with a file for a folder: %v", err)
		}
	}
}

func TestPartsLeftByAKillAreSwept(t *testing.T) {
	dir := t.TempDir()
	var parts [3]*part
	for i := range parts {
		parts[i] = (&directory{path: dir}).begin() // as three processes would
		if _, err := parts[i].Write(nil); err != nil || parts[i].file.Close() != nil {
			t.Fatal(err)
		}
		if i == 0 {
			_ = os.Chtimes(parts[0].file.Name(), time.Time{}, time.Now().Add(-2*abandoned))
		}
	}
	if _, err := os.Stat(parts[0].file.Name()); err == nil || len(filesIn(dir)) != 2 {
		t.Errorf("there are %q", filesIn(dir))
	}
}

func TestNamesAreSafe(t *testing.T) {
	for _, c := range [][3]string{
		{"/a/Report%202026.PDF?v=1/2", "", "Report_2026.pdf"},
		{"/%E5%B9%B4%E6%8A%A5.tar.gz", "", "年报.tar.gz"},
		{"/", "", "file.png"},
		{"/get.php", "", "get.png"},
		{"/..%2F..%2F.bashrc", "", "file.bashrc"},
		{"/x", `attachment; filename="..\\..\\-rf $(a);b.txt"`, "rf_a_b.txt"},
		{"/x", `attachment; filename*=UTF-8''%E2%80%AE%00%0Aa%FF.txt`, "a.txt"},
		{"/" + strings.Repeat("長", 200), "", strings.Repeat("長", 40) + ".png"},
	} {
		got := nameOf("http://h.test"+c[0], http.Header{"Content-Disposition": {c[1]}, "Content-Type": {"image/png"}})
		if got.stem+got.extension != c[2] {
			t.Errorf("%s %s gives %v, want %s", c[0], c[1], got, c[2])
		}
	}
}
