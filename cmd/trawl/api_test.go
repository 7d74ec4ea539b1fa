package main

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"
	"google.golang.org/protobuf/reflect/protoreflect"

	trawlv1 "github.com/trawl/trawl/cmd/trawl/internal/server/rpc/gen/trawl/v1"
)

// repository is the top folder, from this one.
const repository = "../.."

var promise = flag.Bool("promise", false, "add what is new to api/ and to the stored fixtures; see scripts/promise")

// Each line of a file in api/ is one thing that programs may rely on.
func TestWhatIsPromisedStays(t *testing.T) {
	t.Parallel()
	for name, list := range map[string]func(*testing.T) []string{
		"go": goNames, "commands": commandsAndFlags, "grpc": methodsAndMessages,
		"rest":   schemaNames("cmd/trawl/internal/server/rest/openapi.yaml"),
		"spider": schemaNames("spider/schema.json"),
		"wire":   schemaNames("docs/protocol.schema.json"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := filepath.Join(repository, "api", name+".txt")
			stored, err := os.ReadFile(path)
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				t.Fatal(err)
			}
			was := strings.FieldsFunc(string(stored), func(r rune) bool { return r == '\n' || r == '\r' })
			now := slices.Compact(slices.Sorted(slices.Values(list(t))))
			if gone := without(was, now); gone != "" {
				t.Errorf("this breaks programs; if users gain from it, put the upgrade step in CHANGELOG.md and delete these lines from api/%s.txt:\n%s", name, gone)
			}
			if added := without(now, was); added != "" && (!*promise || t.Failed()) {
				t.Errorf("this is new; if it is to stay for good, run scripts/promise:\n%s", added)
			} else if added != "" {
				if err := os.WriteFile(path, []byte(strings.Join(now, "\n")+"\n"), 0o644); err != nil {
					t.Fatal(err)
				}
			}
		})
	}
}

// without returns the lines that others lacks.
func without(lines, others []string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) }), "\n")
}

var (
	helpCommand = regexp.MustCompile(`(?m)^  ([a-z][a-z-]*) +[A-Z]`)
	// Two spaces follow a flag that takes no value.
	helpFlag = regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--[\w-]+)( \S)?`)
)

// commandsAndFlags reads the help, as a user would.
func commandsAndFlags(t *testing.T) (lines []string) {
	sh := newShell(t)
	commands := [][]string{{"trawl"}}
	for _, m := range helpCommand.FindAllStringSubmatch(sh.run(0, "--help").stdout.String(), -1) {
		commands = append(commands, []string{"trawl", m[1]})
	}
	for _, words := range commands {
		command := strings.Join(words, " ")
		lines = append(lines, command)
		for _, m := range helpFlag.FindAllStringSubmatch(sh.run(0, append(words[1:], "--help")...).stdout.String(), -1) {
			if m[2] == "--help" {
				continue
			}
			if m[1] != "" {
				lines = append(lines, fmt.Sprintf("%s %s is %s", command, m[1], m[2]))
			}
			if m[3] != "" {
				m[2] += " VALUE"
			}
			lines = append(lines, command+" "+m[2])
		}
	}
	return lines
}

func methodsAndMessages(*testing.T) (lines []string) {
	file := trawlv1.File_trawl_v1_trawl_proto
	for i := range file.Services().Len() {
		methods := file.Services().Get(i).Methods()
		for j := range methods.Len() {
			m, stream := methods.Get(j), map[bool]string{true: "stream "}
			lines = append(lines, fmt.Sprintf("rpc %s(%s%s) %s%s", m.FullName(),
				stream[m.IsStreamingClient()], m.Input().Name(), stream[m.IsStreamingServer()], m.Output().Name()))
		}
	}
	var add func(protoreflect.MessageDescriptors)
	add = func(messages protoreflect.MessageDescriptors) {
		for i := range messages.Len() {
			add(messages.Get(i).Messages())
			fields := messages.Get(i).Fields()
			for j := range fields.Len() {
				f := fields.Get(j)
				kind := f.Kind().String()
				if f.Message() != nil {
					kind = string(f.Message().Name())
				}
				if f.Cardinality() == protoreflect.Repeated {
					kind = "repeated " + kind
				}
				lines = append(lines, fmt.Sprintf("field %s %s = %d", f.FullName(), kind, f.Number()))
			}
		}
	}
	add(file.Messages())
	return lines
}

// schemaNames lists the keys, enumerated values, routes and parameters in a JSON
// Schema or an OpenAPI document.
func schemaNames(path string) func(*testing.T) []string {
	return func(t *testing.T) (lines []string) {
		var document any
		text, err := os.ReadFile(filepath.Join(repository, path))
		if err = errors.Join(err, yaml.Unmarshal(text, &document)); err != nil {
			t.Fatal(err)
		}
		var walk func(at string, node any)
		walk = func(at string, node any) {
			list, _ := node.([]any)
			for _, element := range list {
				walk(at, element)
			}
			object, _ := node.(map[string]any)
			for key, value := range object {
				named, _ := value.(map[string]any)
				switch key {
				case "$defs", "schemas", "paths":
					for name, inner := range named {
						walk(name, inner)
					}
				case "properties":
					for name, inner := range named {
						name = strings.TrimPrefix(at+"."+name, ".")
						lines = append(lines, name)
						walk(name, inner)
					}
				case "get", "put", "post", "patch", "delete":
					route := at + " " + strings.ToUpper(key)
					lines = append(lines, route)
					walk(route, value)
				case "parameters":
					for _, parameter := range value.([]any) {
						if p := parameter.(map[string]any); p["in"] == "query" {
							name := fmt.Sprintf("%s ?%s", at, p["name"])
							lines = append(lines, name)
							walk(name, p)
						}
					}
				case "enum":
					for _, choice := range value.([]any) {
						lines = append(lines, fmt.Sprintf("%s = %v", at, choice))
					}
				case "x-parts": // they count where they are used
				default:
					walk(at, value)
				}
			}
		}
		walk("", document)
		return lines
	}
}
