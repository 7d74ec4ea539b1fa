package spider

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/web/weburl"
	"github.com/trawl/trawl/spider/internal/form"
)

// unsigned stands for a signature that is not known yet, in the request that it signs.
const unsigned = "TRAWL0UNSIGNED0VALUE"

// outgoing fills in the placeholders of a request, for one sending. It always starts from
// the sealed text, so a value is never searched for placeholders.
type outgoing struct {
	vault   *vault
	sealed  trawl.Request // without the headers that may not go to its host
	names   []string      // that it may fill in
	ownHost bool
	token   string
	values  map[string]string // by name
}

// open returns a copy of the request with its secrets and signatures in it.
func (o *outgoing) open() (*trawl.Request, error) {
	inHeaders := o.headerNames()
	// A signature in the URL covers the finished body, and one in a header covers both.
	stages := [][]string{o.granted(string(o.sealed.Body) + typedText(o.sealed.Actions)), o.granted(o.sealed.URL), inHeaders}
	o.values = map[string]string{}
	variables, args := momentVariables(time.Now()), o.args()
	for _, name := range slices.Concat(stages...) {
		if !o.vault.signsRequest(name) {
			if err := o.resolve(name, variables, args); err != nil {
				return nil, err
			}
		}
	}
	for _, names := range stages {
		if !slices.ContainsFunc(names, o.vault.signsRequest) {
			continue
		}
		variables["request"] = requestVariable(o.render())
		for _, name := range names {
			if err := o.resolve(name, variables, args); err != nil {
				return nil, err
			}
		}
	}
	req := o.render()
	req.Storage = o.openStorage()
	req.Secrets = slices.Concat(req.Secrets, inHeaders) // so that what follows knows it has some
	for name, values := range req.Header {
		if slices.ContainsFunc(values, func(value string) bool { return !httpguts.ValidHeaderFieldValue(value) }) {
			return nil, &trawl.Error{Reason: "bad header", Err: fmt.Errorf("the header %s would hold a line break or another control character", name)}
		}
	}
	return req, nil
}

func (o *outgoing) args() map[string]any {
	if len(o.vault.signatures) == 0 {
		return nil
	}
	decoded, _ := decodeStrictly(string(o.sealed.Args)) // there may be none
	args, _ := decoded.(map[string]any)
	return args
}

// granted returns the names of the placeholders in text that may be filled in.
func (o *outgoing) granted(text string) []string {
	return slices.DeleteFunc(namesIn(text), func(name string) bool { return !slices.Contains(o.names, name) })
}

func (o *outgoing) headerNames() (names []string) {
	for header, values := range o.sealed.Header {
		for _, value := range values {
			if own := o.spiderHeader(header, value); own != nil {
				names = append(names, own.secrets...)
			} else {
				names = append(names, o.granted(value)...)
			}
		}
	}
	return names
}

// spiderHeader returns the spider's own header that a value begins with, if it may go to
// the request's host. The jar adds to a Cookie.
func (o *outgoing) spiderHeader(name, value string) *sealedHeader {
	for i, h := range o.vault.headers {
		if o.ownHost && h.name == name && strings.HasPrefix(value, h.value) {
			return &o.vault.headers[i]
		}
	}
	return nil
}

// resolve finds the value of a placeholder, unless it is known.
func (o *outgoing) resolve(name string, variables, args map[string]any) error {
	if _, known := o.values[name]; known || name == "" {
		return nil
	}
	if !strings.HasPrefix(name, exprPrefix) {
		value, err := o.secret(name)
		o.values[name] = value
		return err
	}
	s := o.vault.signatures[name]
	if s == nil {
		cause := errors.New("the request was queued with an expression that the spider no longer has; crawl again with --restart")
		return &trawl.Error{Reason: "bad expression", Err: cause}
	}
	result, err := s.evaluate(variables, args, o.secret)
	if _, classified := errors.AsType[*trawl.Error](err); classified {
		return err
	}
	if err == nil && result == nil {
		err = fmt.Errorf("${expr:%s} is null", clip(s.source))
	}
	if err != nil {
		return &trawl.Error{Reason: "bad expression", Err: err}
	}
	o.values[name] = textOf(result)
	if s.asJSON {
		o.values[name] = string(appendJSON(nil, result))
	}
	return nil
}

func (o *outgoing) secret(name string) (string, error) {
	if name == tokenName && o.token == "" {
		return "", &trawl.Error{Reason: "missing secret", Err: errors.New("no login has given a token")}
	}
	if name == tokenName {
		return o.token, nil
	}
	value, err := o.vault.get(name)
	if err != nil {
		return "", &trawl.Error{Reason: "missing secret", Err: err}
	}
	return value, nil
}

// render returns the request with the values that are known so far.
func (o *outgoing) render() *trawl.Request {
	req := o.sealed
	req.Header = o.sealed.Header.Clone()
	for name, values := range req.Header {
		for i, value := range values {
			if own := o.spiderHeader(name, value); own != nil {
				values[i] = o.fill(own.value, placeholder, own.secrets, strings.TrimSpace) + value[len(own.value):]
			} else {
				values[i] = o.fill(value, placeholder, o.names, strings.TrimSpace)
			}
		}
	}
	if len(o.names) == 0 {
		return &req
	}
	req.Actions = slices.Clone(req.Actions)
	for i, a := range req.Actions {
		req.Actions[i].Value = o.fill(a.Value, placeholder, o.names, func(value string) string { return value })
	}
	var d draft
	var encoder form.Encoder
	for _, entry := range req.Secrets {
		if label, ok := strings.CutPrefix(entry, charsetEntry); ok {
			d.encoding, _ = htmlindex.Get(label) // nil is UTF-8
			encoder.Charset = label
		}
		if enctype, ok := strings.CutPrefix(entry, enctypeEntry); ok {
			encoder.Type = enctype
		}
	}
	path, _, _ := strings.Cut(req.URL, "?")
	req.URL = o.fill(path, urlPlaceholder, o.names, percent) + o.fill(req.URL[len(path):], urlPlaceholder, o.names, d.escapeFor(formType))
	escape := d.escapeFor(req.Header.Get("Content-Type"))
	if encoder.Type != "" {
		escape = encoder.Escape
	}
	req.Body = []byte(o.fill(string(req.Body), placeholder, o.names, escape))
	return &req
}

func (o *outgoing) fill(text string, pattern *regexp.Regexp, names []string, escape func(string) string) string {
	return pattern.ReplaceAllStringFunc(text, func(found string) string {
		name := nameOf(pattern.FindStringSubmatch(found))
		value, known := o.values[name]
		s := o.vault.signatures[name]
		switch asJSON := s != nil && s.asJSON; {
		case !slices.Contains(names, name):
			return found
		case name == "":
			return strings.TrimSuffix(found, "}")
		case asJSON && known:
			return value
		case asJSON:
			return strconv.Quote(unsigned)
		case known:
			return escape(value)
		}
		return unsigned
	})
}

// reseal puts the placeholders back in the target of a redirect that repeats the signed
// parameters of the request that was sent. The next hop is then signed afresh.
func (o *outgoing) reseal(location string, sent *trawl.Request) string {
	path, query, hasQuery := strings.Cut(location, "?")
	_, sealedQuery, _ := strings.Cut(o.sealed.URL, "?")
	_, sentQuery, _ := strings.Cut(sent.URL, "?")
	sealedParams, sentParams := strings.Split(sealedQuery, "&"), strings.Split(sentQuery, "&")
	if !hasQuery || len(o.vault.signatures) == 0 || len(sealedParams) != len(sentParams) {
		return location
	}
	params := strings.Split(query, "&")
	for i, param := range params {
		same := slices.IndexFunc(sentParams, func(sent string) bool { return unescape(sent) == unescape(param) })
		if same >= 0 && len(o.granted(sealedParams[same])) > 0 {
			params[i] = sealedParams[same]
		}
	}
	return path + "?" + strings.Join(params, "&")
}

// mask takes the secrets out of text, and what was computed from them.
func (o *outgoing) mask(text string) string {
	for name, value := range o.values {
		if s := o.vault.signatures[name]; s != nil && len(s.secrets) > 0 && len(value) >= shortestMasked {
			text = strings.NewReplacer(value, placeholderFor(name), percent(value), placeholderFor(name)).Replace(text)
		}
	}
	text, _ = o.vault.mask(text)
	return text
}

// momentVariables returns the variables that all expressions of one sending share.
func momentVariables(now time.Time) map[string]any {
	nonce := make([]byte, 16)
	_, _ = rand.Read(nonce) // it never fails
	return map[string]any{
		"nonce": hex.EncodeToString(nonce),
		"now": map[string]any{
			"unix":    json.Number(strconv.FormatInt(now.Unix(), 10)),
			"unix_ms": json.Number(strconv.FormatInt(now.UnixMilli(), 10)),
			"iso":     now.UTC().Format(time.RFC3339),
			"http":    now.UTC().Format(http.TimeFormat),
		},
	}
}

// requestVariable describes a request to an expression. It leaves out the parameters and
// headers that hold a signature which is not known yet.
func requestVariable(req *trawl.Request) map[string]any {
	u, _ := weburl.Parse(req.URL) // only its path and query have changed
	path := strings.ReplaceAll(u.Path(), unsigned, "")
	query := signedParams(strings.TrimPrefix(u.Query(), "?"))
	target := strings.TrimSuffix(path+"?"+strings.Join(query, "&"), "?")

	params, body := map[string]any{}, strings.ReplaceAll(string(req.Body), unsigned, "")
	addParams(params, query)
	if strings.HasPrefix(strings.ToLower(req.Header.Get("Content-Type")), formType) {
		fields := signedParams(string(req.Body))
		addParams(params, fields)
		body = strings.Join(fields, "&")
	} else if decoded, err := decodeStrictly(string(req.Body)); err == nil {
		members, _ := decoded.(map[string]any)
		for name, value := range members {
			if !strings.Contains(textOf(value), unsigned) {
				params[name] = value
			}
		}
	}
	headers := map[string]any{}
	for name, values := range req.Header {
		if value := strings.Join(values, ", "); !strings.Contains(value, unsigned) {
			headers[strings.ToLower(name)] = value
		}
	}
	slices.SortFunc(query, func(a, b string) int { return cmp.Or(cmp.Compare(paramName(a), paramName(b)), cmp.Compare(a, b)) })
	return map[string]any{
		"method": cmp.Or(req.Method, http.MethodGet), "url": u.Origin() + target, "host": u.Host(), "path": path, "target": target,
		"query": strings.Join(query, "&"), "params": params, "body": body, "headers": headers,
	}
}

// signedParams returns the parameters of a query or a form that a signature covers.
func signedParams(encoded string) []string {
	return slices.DeleteFunc(strings.Split(encoded, "&"), func(param string) bool { return param == "" || strings.Contains(param, unsigned) })
}

func addParams(to map[string]any, params []string) {
	for _, param := range params {
		name, value, _ := strings.Cut(param, "=")
		to[unescape(name)] = unescape(value)
	}
}

func paramName(param string) string {
	name, _, _ := strings.Cut(param, "=")
	return name
}

// unescape decodes a part of a query, or returns it as it is if it is malformed.
func unescape(text string) string {
	if decoded, err := url.QueryUnescape(text); err == nil {
		return decoded
	}
	return text
}
