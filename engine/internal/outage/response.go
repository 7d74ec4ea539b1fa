package outage

import (
	"net/http"
	"strings"
)

// IsStatus reports whether a status can mean that the server behind a proxy is down.
// 520 to 526 and 530 are Cloudflare's.
func IsStatus(status int) bool {
	switch status {
	case http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout, 530:
		return true
	}
	return status >= 520 && status <= 526
}

// IsLivePage reports whether a response is likely to come from the site's application,
// and not from a cache or a folder of files, which stay up without it.
func IsLivePage(status int, header http.Header) bool {
	if status/100 != 2 || IsCached(header) {
		return false
	}
	contentType := header.Get("Content-Type")
	return strings.Contains(contentType, "html") || strings.Contains(contentType, "json")
}

var cacheStatusHeaders = []string{"Cache-Status", "Cf-Cache-Status", "X-Cache", "X-Cache-Status"}

// IsCached reports whether a cache says that it gave a response without asking the server.
func IsCached(header http.Header) bool {
	if age := header["Age"]; len(age) > 0 && age[0] != "0" {
		return true
	}
	for _, name := range cacheStatusHeaders {
		for _, value := range header[name] {
			value = strings.ToLower(value)
			if strings.Contains(value, "hit") || strings.Contains(value, "stale") || strings.Contains(value, "updating") {
				return true
			}
		}
	}
	return false
}
