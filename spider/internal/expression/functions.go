package expression

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/json"
	"fmt"
	"hash"
	"slices"
	"strings"
)

type implementation func(e *evaluation, args []any) (any, error)

// A function is a function or an operator of the language.
type function struct {
	usage    string // its parameters, for messages
	min, max int    // arguments
	nulls    bool   // it takes null; for any other function, a null argument gives null
	call     implementation
}

func (f function) apply(e *evaluation, args []any) (any, error) {
	size := stepCost
	for _, arg := range args {
		size += sizeOf(arg)
	}
	if err := e.spend(1, size); err != nil {
		return nil, err
	}
	if !f.nulls && slices.ContainsFunc(args, func(arg any) bool { return arg == nil }) {
		return nil, nil
	}
	result, err := f.call(e, args)
	if number, ok := result.(json.Number); ok && err == nil { // short numbers can make a long one
		err = e.spend(1, sizeOf(number))
	}
	return result, err
}

// define makes a function from its parameters, where "?" marks an optional one and "..." any number.
func define(usage string, call implementation) function {
	f := function{usage: usage, max: strings.Count(usage, ",") + 1, call: call}
	f.min = f.max - strings.Count(usage, "?") - strings.Count(usage, "...")
	if strings.HasSuffix(usage, "...") {
		f.max = maxNodes
	}
	return f
}

func hashes() map[string]func() hash.Hash {
	return map[string]func() hash.Hash{"md5": md5.New, "sha1": sha1.New, "sha256": sha256.New, "sha512": sha512.New}
}

func functions() map[string]function {
	all := map[string]function{
		"trim":         define("text, characters?", onTexts(trim)),
		"trimPrefix":   define("text, prefix", onTextPair(strings.TrimPrefix)),
		"trimSuffix":   define("text, suffix", onTextPair(strings.TrimSuffix)),
		"upper":        define("text", onText(strings.ToUpper)),
		"lower":        define("text", onText(strings.ToLower)),
		"split":        define("text, separator", onTexts(split)),
		"replace":      define("text, old, new", onTexts(replace)),
		"replaceRegex": define("text, regex, new", replaceRegex),
		"repeat":       define("text, count", repeat),
		"join":         define("list, separator?", join),

		"len":     define("value", length),
		"first":   define("list", func(e *evaluation, args []any) (any, error) { return member(e, []any{args[0], fromInt(0)}) }),
		"last":    define("list", func(e *evaluation, args []any) (any, error) { return member(e, []any{args[0], fromInt(-1)}) }),
		"sort":    define("list", onList(sortList)),
		"reverse": define("list", onList(reverse)),
		"uniq":    define("list", onList(uniq)),
		"flatten": define("list", onList(flatten)),
		"keys":    define("object", onMembers(func(name string, _ any) any { return name })),
		"values":  define("object", onMembers(func(_ string, value any) any { return value })),

		"int":   define("value", toWhole),
		"float": define("value", toDecimal),
		"abs":   define("number", abs),
		"floor": define("number", floor),
		"ceil":  define("number", ceil),
		"round": define("number, places?", round),
		"sum":   define("list", onList(sum)),
		"min":   define("value, ...", extreme(-1)),
		"max":   define("value, ...", extreme(+1)),

		"string":     define("value", func(e *evaluation, args []any) (any, error) { return e.format(args[0]) }),
		"toJSON":     define("value", func(e *evaluation, args []any) (any, error) { return e.toJSON(args[0]) }),
		"fromJSON":   define("text", onTexts(fromJSON)),
		"toBase64":   define("text", onText(toBase64)),
		"fromBase64": define("text", onTexts(fromBase64)),
		"fromHex":    define("text", onTexts(fromHex)),
		"urlEncode":  define("text", onText(urlEncode)),
		"urlDecode":  define("text", onTexts(urlDecode)),
		"hmac":       define("algorithm, key, text", onTexts(signHMAC)),
	}
	for name, newHash := range hashes() {
		all[name] = define("text", onText(func(text string) string { return digest(newHash(), text) }))
	}
	return all
}

// sizeOf returns the bytes of a text or a number. What a list holds counts when it is read.
func sizeOf(value any) int {
	switch value := value.(type) {
	case string:
		return len(value)
	case json.Number:
		return len(value) * 8 // arithmetic is slower than copying
	}
	return 0
}

func typeOf(value any) string {
	switch value.(type) {
	case nil:
		return "null"
	case bool:
		return "a boolean"
	case string:
		return "text"
	case json.Number:
		return "a number"
	case []any:
		return "a list"
	}
	return "an object"
}

func wrongType(want string, got any) error {
	return fmt.Errorf("expected %s, not %s", want, typeOf(got))
}
