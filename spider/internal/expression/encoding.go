package expression

import (
	"crypto/hmac"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"hash"
	"net/url"
	"strings"
)

// format returns text as it is, and any other value as JSON.
func (e *evaluation) format(value any) (string, error) {
	if text, ok := value.(string); ok {
		return text, nil
	}
	return e.toJSON(value)
}

// toJSON writes no white space, and sorts an object's members by name.
func (e *evaluation) toJSON(value any) (string, error) {
	before := e.work
	if err := e.checkJSON(value, 0); err != nil {
		return "", err
	}
	if err := e.spend(e.work-before, 5); err != nil { // one byte may become \u0000
		return "", err
	}
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return strings.TrimSuffix(out.String(), "\n"), err
}

func fromJSON(e *evaluation, args []string) (value any, err error) {
	if err := e.spend(len(args[0]), stepCost/2); err != nil {
		return nil, err
	}
	if !json.Valid([]byte(args[0])) {
		return nil, errors.New("the text is not JSON")
	}
	decoder := json.NewDecoder(strings.NewReader(args[0]))
	decoder.UseNumber()
	err = decoder.Decode(&value)
	return value, err
}

func toBase64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// fromBase64 reads the standard and the URL alphabet, with or without padding.
func fromBase64(_ *evaluation, args []string) (any, error) {
	standard := strings.NewReplacer("-", "+", "_", "/").Replace(strings.TrimRight(args[0], "=\r\n "))
	data, err := base64.RawStdEncoding.DecodeString(standard)
	if err != nil {
		return nil, errors.New("the text is not base64")
	}
	return string(data), nil
}

func fromHex(_ *evaluation, args []string) (any, error) {
	data, err := hex.DecodeString(args[0])
	if err != nil {
		return nil, errors.New("the text is not hexadecimal")
	}
	return string(data), nil
}

// urlEncode escapes all but the unreserved characters of RFC 3986, as signed APIs ask.
func urlEncode(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

func urlDecode(_ *evaluation, args []string) (any, error) {
	text, err := url.QueryUnescape(args[0])
	if err != nil {
		return nil, errors.New("a % in the text is not followed by two hexadecimal digits")
	}
	return text, nil
}

func digest(h hash.Hash, text string) string {
	h.Write([]byte(text))
	return hex.EncodeToString(h.Sum(nil))
}

func signHMAC(_ *evaluation, args []string) (any, error) {
	newHash, ok := hashes()[args[0]]
	if !ok {
		return nil, errors.New(`the first argument must be "md5", "sha1", "sha256" or "sha512"`)
	}
	return digest(hmac.New(newHash, []byte(args[1])), args[2]), nil
}
