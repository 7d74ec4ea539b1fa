// Package saved reads pages that the user has saved as files.
package saved

import (
	"cmp"
	"fmt"
	"io"
	"mime"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
)

// Path returns the path that a text names, and false if it is meant as a URL.
func Path(text string) (string, bool) {
	path, isFile := strings.CutPrefix(text, "file://")
	info, err := os.Stat(path)
	// A mistyped "page.html" must not be fetched as a host.
	host, _, _ := strings.Cut(filepath.ToSlash(path), "/")
	switch strings.ToLower(filepath.Ext(host)) {
	case ".html", ".htm", ".xml", ".json", ".":
		isFile = true
	}
	return path, isFile || filepath.IsAbs(path) || err == nil && !info.IsDir()
}

// Read makes a response of a file, as if it came from a URL. A maxBody of 0 is the default limit.
func Read(path, url string, maxBody int64) (*trawl.Response, error) {
	limit := cmp.Or(maxBody, 32<<20)
	file, err := os.Open(path)
	if err != nil {
		return nil, invalid.Input(err)
	}
	defer file.Close()
	body, err := io.ReadAll(io.LimitReader(file, limit+1))
	if int64(len(body)) > limit {
		err = fmt.Errorf("%s is over max_body, %d bytes", path, limit)
	}
	if err != nil {
		return nil, invalid.Input(err)
	}
	info, err := file.Stat()
	if err != nil {
		return nil, invalid.Input(err)
	}
	// Without its charset, which is only this machine's guess.
	mediaType, _, _ := strings.Cut(mime.TypeByExtension(filepath.Ext(path)), ";")
	return &trawl.Response{URL: url, Status: http.StatusOK, Header: http.Header{"Content-Type": {mediaType}}, Body: body, FetchedAt: info.ModTime()}, nil
}
