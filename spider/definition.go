package spider

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/lib/timetable"
	"github.com/trawl/trawl/internal/limits"
	"github.com/trawl/trawl/internal/values"
	"github.com/trawl/trawl/spider/internal/yamltree"
)

var (
	jobName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,59}$`)
)

// definition reads the top level of a spider.
func (c *compiler) definition() *Definition {
	root := c.root
	if !c.object(root, "the spider", spiderKeys) {
		return nil
	}
	if v := root.Get("version"); v != nil && v.Text != "1" {
		c.fail(v, "this trawl reads spiders of version 1")
		return nil
	}
	if size(root)-size(root.Get("start")) > maxRules {
		c.fail(root, "the spider is too large: over %d values outside start", maxRules)
		return nil
	}
	c.readVars(root.Get("vars"))
	c.fields.locale, _ = read(c.nodeReader, root.Get("locale"), values.ParseLocale)
	c.fields.zone, _ = read(c.nodeReader, root.Get("timezone"), values.ParseZone)
	c.requests.readCharset(root.Get("charset"))
	c.rules.blocks = c.sources.conditions(root.Get("retry_if"), "retry_if")

	s := &trawl.Spider{
		Sitemaps: c.flag(root.Get("sitemaps")), Scope: c.scope(root.Get("scope")), Limits: c.limits(root.Get("limits")),
		UserAgent: c.text(root.Get("user_agent")), IgnoreRobots: c.flag(root.Get("ignore_robots")),
		Incremental: c.flag(root.Get("incremental")), Cookies: c.cookies(root.Get("cookies")), Header: c.requests.spiderHeader(root.Get("headers")),
		Dedupe: c.flag(root.Get("dedupe")), Accumulate: c.flag(root.Get("accumulate")),
	}
	def := &Definition{Spider: s, Schedule: c.schedule(root.Get("schedule")), vault: c.vault}
	c.rules.readParsers(c.need(root, "parsers", "a spider"), def)
	c.rules.readPDF(root.Get("pdf"))
	c.requests.readStarts(c.need(root, "start", "a spider"), s)
	c.bindCredentials(s)
	c.checkArgs()
	def.Rendering = c.parsers.rendering()
	s.KeyArgs = c.rules.keyArgs()
	for _, p := range c.parsers.all {
		if p.folder != "" {
			def.folders = append(def.folders, p.folder)
		}
		for _, rule := range p.items {
			def.ItemTypes = append(def.ItemTypes, rule.itemType)
		}
	}
	s.Login, s.Wrap = c.logins.login(root.Get("login")), c.middleware()
	def.LocalOnly = !c.vault.empty() || len(def.Programs) > 0 || slices.ContainsFunc(c.parsers.all, func(p *parser) bool { return p.linkedWays != nil })
	s.Check, s.Gate = c.expect.expectations(root.Get("expect"))
	if after := root.Get("after"); c.local(after, "after") && c.scalar(after) {
		def.After = after.Text // ${NAME} in it is the shell's
	}
	def.Changes, def.Hold = c.flag(root.Get("changes")), c.flag(root.Get("hold"))
	def.Stream = root.Get("hold") != nil && !def.Hold
	if archive := root.Get("archive"); c.local(archive, "archive") {
		def.Archive = c.text(archive)
	}
	name := c.name(root.Get("name"))
	def.BaseName, def.NamedAfterFile, def.CookiesFile = name, root.Get("name") == nil, c.cookiesFile
	s.Revision = c.revision()
	if output := root.Get("output"); c.local(output, "output") {
		c.inOutput = true
		for _, n := range list(output) {
			def.outputs = append(def.outputs, c.template(n, scope{secrets: true}))
		}
	}
	if len(c.problems) == 0 {
		c.makePortable(def, name)
		s.Name = nameWithVars(name, def.PortableVars)
	}
	return def
}

func size(n *node) int {
	if n == nil {
		return 0
	}
	count := 1
	for _, item := range n.Items {
		count += size(item)
	}
	for _, p := range n.Pairs {
		count += size(p.Value)
	}
	return count
}

func (c *compiler) name(n *node) string {
	if n != nil {
		name, _ := read(c.nodeReader, n, func(name string) (string, error) {
			if !jobName.MatchString(name) {
				return "", errors.New(`a name is up to 60 ASCII letters, digits, ".", "_" and "-", and begins with a letter or digit`)
			}
			return name, nil
		})
		return name
	}
	if c.File == "" {
		return ""
	}
	return tame(strings.TrimSuffix(filepath.Base(c.File), filepath.Ext(c.File)))
}

// tame returns text if it can be a job's name, and else a digest of it.
func tame(text string) string {
	if jobName.MatchString(text) {
		return text
	}
	return fmt.Sprintf("%.4x", sha256.Sum256([]byte(text)))
}

// nameWithVars gives each choice of vars a job of its own.
func nameWithVars(name string, vars map[string]string) string {
	if name == "" || len(vars) == 0 {
		return name
	}
	var words []string
	for _, key := range slices.Sorted(maps.Keys(vars)) {
		words = append(words, tame(key), tame(vars[key]))
	}
	return name + "-" + tame(strings.Join(words, "-"))
}

// revision is a digest of all that decides what parsers give, however it is laid out.
func (c *compiler) revision() string {
	digest := sha256.New()
	var add func(*node)
	add = func(n *node) {
		fmt.Fprintf(digest, "%d %q %d %d\n", n.Kind, n.Text, len(n.Items), len(n.Pairs))
		for _, ref := range reference.FindAllString(n.Text, -1) {
			if v := c.vars[strings.Trim(ref, "${}")]; v != nil && len(c.problems) == 0 {
				fmt.Fprintln(digest, v.value.spelling())
			}
		}
		for _, item := range n.Items {
			add(item)
		}
		for _, p := range n.Pairs {
			add(p.Key)
			add(p.Value)
		}
	}
	for _, key := range []string{"parsers", "charset", "locale"} {
		add(cmp.Or(c.root.Get(key), &node{}))
	}
	for _, name := range slices.Sorted(maps.Keys(c.vars)) {
		if v := c.vars[name]; v.inExpression {
			fmt.Fprintln(digest, name, v.value.spelling())
		}
	}
	if zone := c.root.Get("timezone"); zone != nil { // a spider without one keeps the revision that its runs have stored
		add(zone)
	}
	return fmt.Sprintf("%.8x", digest.Sum(nil))
}

func (c *compiler) makePortable(def *Definition, name string) {
	private := func(name string) bool { return c.vars[name].forOutput && !c.vars[name].forCrawl }
	def.PortableVars = maps.Clone(c.Vars)
	maps.DeleteFunc(def.PortableVars, func(name, _ string) bool { return private(name) })
	root := &node{Kind: yamltree.Map}
	if name != "" {
		root.Pairs = []yamltree.Pair{{Key: &node{Text: "name"}, Value: &node{Kind: yamltree.String, Text: name}}}
	}
	for _, p := range c.root.Pairs {
		switch p.Key.Text {
		case "name", "output", "cookies":
			continue
		case "vars":
			p.Value = &node{Kind: yamltree.Map, Pairs: slices.Clone(p.Value.Pairs)}
			for i, v := range p.Value.Pairs {
				if private(v.Key.Text) {
					p.Value.Pairs[i].Value = &node{Kind: yamltree.String}
				}
			}
		}
		root.Pairs = append(root.Pairs, p)
	}
	text, err := root.Marshal()
	if err == nil && len(text) > yamltree.MaxSize {
		err = fmt.Errorf("with its aliases expanded it is over %d MiB", yamltree.MaxSize>>20)
	}
	if def.Portable = string(text); err != nil {
		c.fail(c.root, "the spider cannot be stored: %v", err)
		return
	}
	def.ForParsing = def.Portable
	if c.root.Get("headers") != nil || c.root.Get("login") != nil {
		root.Pairs = slices.DeleteFunc(root.Pairs, func(p yamltree.Pair) bool { return p.Key.Text == "headers" || p.Key.Text == "login" })
		text, _ = root.Marshal() // it is a part of what was just written
		def.ForParsing = string(text)
	}
}

func (c *compiler) scope(n *node) (s trawl.Scope) {
	mode := n
	if n != nil && n.Kind == yamltree.Map {
		c.object(n, "scope", scopeKeys)
		mode = n.Get("mode")
	}
	patterns := func(key string) (all []string) {
		for _, entry := range list(n.Get(key)) {
			if re := c.regex(entry); re != nil {
				all = append(all, re.String())
			}
		}
		return all
	}
	return trawl.Scope{
		Mode:    c.choice(mode, "scope", strings.Fields(scopeModes)),
		Include: patterns("include"), Exclude: patterns("exclude"), DropParams: c.texts(n.Get("drop_params")),
	}
}

func (c *compiler) limits(n *node) (l trawl.Limits) {
	c.object(n, "limits", limitKeys)
	for _, limit := range limits.All() {
		read(c.nodeReader, n.Get(limit.Name), func(text string) (struct{}, error) { return struct{}{}, limit.Set(&l, text) })
	}
	return l
}

func (c *compiler) schedule(n *node) *Schedule {
	if n == nil {
		return nil
	}
	s, spec := &Schedule{OnStart: c.flag(n.Get("on_start"))}, n
	if n.Kind == yamltree.Map {
		c.object(n, "schedule", scheduleKeys)
		spec = c.need(n, "cron", "a schedule")
	}
	s.Timezone, _ = read(c.nodeReader, n.Get("timezone"), func(zone string) (string, error) {
		_, err := timetable.Parse("@daily", zone)
		return zone, err
	})
	s.Cron, _ = read(c.nodeReader, spec, func(expression string) (string, error) {
		_, err := timetable.Parse(expression, "UTC")
		return expression, err
	})
	return s
}
