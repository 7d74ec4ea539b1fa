package redis

import (
	"embed"
	"strings"

	goredis "github.com/redis/go-redis/v9"
)

//go:embed lua
var lua embed.FS

// scripts are the files in the folder lua, by name.
type scripts map[string]*goredis.Script

func newScripts() scripts {
	files, _ := lua.ReadDir("lua") // it is embedded
	all := scripts{}
	for _, file := range files {
		name := strings.TrimSuffix(file.Name(), ".lua")
		all[name] = goredis.NewScript(scriptSource(file.Name()))
	}
	return all
}

// scriptSource returns a script, with each line "#include FILE" replaced by that file.
func scriptSource(file string) string {
	text, err := lua.ReadFile("lua/" + file)
	if err != nil {
		panic(err) // an include is misspelled, which every test of the store shows
	}
	var source strings.Builder
	for line := range strings.Lines(string(text)) {
		if included, ok := strings.CutPrefix(line, "#include "); ok {
			line = scriptSource(strings.TrimSpace(included))
		}
		source.WriteString(line)
	}
	return source.String()
}
