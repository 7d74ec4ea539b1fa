package http1

import (
	"bufio"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"slices"
	"strings"
)

// WriteRequest writes what [http.Request.Write] does, with a fraction of its work for the
// usual GET. The request's header must be valid.
func WriteRequest(w *bufio.Writer, req *http.Request) error {
	target := req.URL.RequestURI()
	if !isPlainGet(req) || strings.ContainsFunc(target, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return req.Write(w)
	}
	out := w.AvailableBuffer()
	out = append(out, "GET "...)
	out = append(out, target...)
	out = append(out, " HTTP/1.1\r\n"...)
	out = appendField(out, "Host", req.URL.Host)
	out = appendField(out, "User-Agent", req.Header["User-Agent"][0])
	names := make([]string, 0, 16)
	for name := range req.Header {
		switch name {
		case "Host", "User-Agent", "Content-Length", "Transfer-Encoding", "Trailer":
		default:
			names = append(names, name)
		}
	}
	slices.Sort(names)
	for _, name := range names {
		for _, value := range req.Header[name] {
			out = appendField(out, name, value)
		}
	}
	_, err := w.Write(append(out, "\r\n"...))
	if trace := httptrace.ContextClientTrace(req.Context()); trace != nil && trace.WroteHeaders != nil {
		trace.WroteHeaders()
	}
	return err
}

func isPlainGet(req *http.Request) bool {
	agent := req.Header["User-Agent"]
	return (req.Method == "" || req.Method == http.MethodGet) && req.Body == nil && !req.Close && req.Host == "" &&
		len(agent) > 0 && agent[0] != "" && !strings.ContainsFunc(req.URL.Host, isRareInHost)
}

func isRareInHost(r rune) bool { return (r < 'a' || r > 'z') && (r < '-' || r > ':' || r == '/') }

func appendField(out []byte, name, value string) []byte {
	out = append(out, name...)
	out = append(out, ": "...)
	out = append(out, textproto.TrimString(value)...)
	return append(out, "\r\n"...)
}
