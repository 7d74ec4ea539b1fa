package spider

import (
	"fmt"
	"strings"

	"github.com/trawl/trawl/spider/internal/expression"
)

// addEncodedForms notes how a secret looks inside base64, as in the header "Basic ...". That
// depends on the alphabet, and on how many bytes stand before the secret. Each form is a
// signature, so a link that holds one is stored with a placeholder and sent as it was.
func (v *vault) addEncodedForms(name string) {
	variable, secret := "env", "env."+name
	if name == tokenName {
		variable, secret = "login", "login.token"
	} else if value, _ := v.getenv(name); value != "" && len(value) < shortestMasked {
		return
	}
	if v.encoded == nil {
		v.encoded = map[string][]*signature{}
	}
	for before, start := range []int{0, 2, 3} {
		// The characters at the ends are left out, since they depend on the neighbouring bytes.
		part := fmt.Sprintf(`let b = toBase64(%q + %s); let t = replace(b, "=", ""); let p = t[%d:len(t) - (t == b ? 0 : 1)]; `,
			strings.Repeat("x", before), secret, start)
		for _, source := range []string{part + `p`, part + `replace(replace(p, "+", "-"), "/", "_")`} {
			program, err := expression.Compile(source, variable)
			if err != nil { // the name is one that no expression can read
				return
			}
			s := &signature{source: source, program: program, secrets: []string{name}}
			v.encoded[name] = append(v.encoded[name], s)
			v.add(v.declare(s))
		}
	}
}

// tokenForms returns a token and its forms in base64, by the names of their placeholders.
func (v *vault) tokenForms(token string) []namedValue {
	forms := []namedValue{{tokenName, token}}
	for _, s := range v.encoded[tokenName] {
		if result, err := s.evaluate(nil, nil, func(string) (string, error) { return token, nil }); err == nil {
			forms = append(forms, namedValue{s.name(), textOf(result)})
		}
	}
	return forms
}
