package postgres

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// option is one setting in libpq's "options".
var option = regexp.MustCompile(`(?:-c\s*|--)([\w.-]+)=([^\s\\]*)(?:\s+|$)`)

// takeSettings removes the server's settings from a connection's parameters, and
// returns the statements that begin a transaction with them. A pooler such as
// PgBouncer refuses them at login, and keeps no session to set them in.
func takeSettings(params map[string]string) (begin string) {
	settings := map[string]string{}
	if options := strings.TrimSpace(params["options"]); option.ReplaceAllString(options, "") == "" {
		for _, m := range option.FindAllStringSubmatch(options, -1) {
			settings[strings.ReplaceAll(m[1], "-", "_")] = m[2]
		}
		delete(params, "options")
	}
	for name, value := range params {
		if name != "options" && name != "application_name" && name != "client_encoding" {
			settings[name] = value
			delete(params, name)
		}
	}
	begin = "BEGIN ISOLATION LEVEL READ COMMITTED"
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		if name != "client_encoding" {
			begin += fmt.Sprintf("; SELECT set_config(%s, %s, true)", literal(name), literal(settings[name]))
		}
	}
	return begin
}

// literal quotes a text, whatever standard_conforming_strings is.
func literal(text string) string {
	return "E'" + strings.NewReplacer(`\`, `\\`, "'", "''").Replace(text) + "'"
}
