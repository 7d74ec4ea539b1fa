package mcpserver

import (
	"context"
	_ "embed"
	"encoding/json"

	"github.com/trawl/trawl/cmd/trawl/internal/authoring"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/cmd/trawl/internal/supervisor"
	"github.com/trawl/trawl/spider"
)

// maxSamples is how many items learn_spider shows.
const maxSamples = 10

//go:embed reference.md
var reference string

type spiderTools struct{ *supervisor.Supervisor }

func addSpiderTools(set *toolSet, sup *supervisor.Supervisor) {
	t := spiderTools{sup}
	add(set, tool{
		name:        "spider_reference",
		description: "Return a short guide to the YAML format of spiders, with examples. Read it before you write or edit a spider.",
	}, spiderReference)
	add(set, tool{
		name: "learn_spider", fetches: true,
		description: "Write a spider from example values, with no selectors. Give the list page as url, and the values of one item. " +
			"trawl finds them on that page or behind its links, and finds the pagination. Without examples, it proposes fields. " +
			"Returns the spider's YAML, a few sample items, and as failures the fields that it could not learn.",
	}, t.learn)
	add(set, tool{
		name:        "check_spider",
		description: "Check a spider without fetching anything. Returns its job's name, or an error with the line and column of each mistake.",
	}, t.check)
	add(set, tool{
		name: "try_spider", fetches: true,
		description: "Parse one page with a spider, and return its items, the requests that it would make, and as unmatched the rules that found nothing. " +
			"It creates no job. The response is reused, so trying an edited spider makes no new request. " +
			"For a detail page, give its url, parser and args from the list page's requests.",
	}, t.try)
	add(set, tool{
		name: "repair_spider", fetches: true, writes: true,
		description: "Find the rules of a job's spider that a change of the site has broken, and learn them again from the last finished run's items. " +
			"Returns verified fixes with their evidence, a diff, and as problems what cannot be fixed. No fixes and no problems means that nothing is broken. " +
			"It changes nothing unless apply is true. After that, call control_job with start.",
	}, t.repair)
	add(set, tool{
		name:        "get_spider",
		description: "Return the YAML that a job's next run will use. To change it, call run_job with the same name, the new spider and replace.",
	}, t.get)
}

type referenceArgs struct {
	Schema bool `json:"schema,omitempty" jsonschema:"Return the full JSON Schema, which has every key, in place of the guide."`
}

func spiderReference(_ context.Context, args referenceArgs) (any, error) {
	if args.Schema {
		return document(spider.Schema()), nil
	}
	return document(reference), nil
}

type learnArgs struct {
	URL      string    `json:"url,omitempty" jsonschema:"Where the crawl starts, usually the first list page."`
	Examples []example `json:"examples,omitempty" jsonschema:"Items that you want. One is often enough."`
	URLs     []string  `json:"urls,omitempty" jsonschema:"More pages of the same kind as the examples' pages. They need no values."`
	Type     string    `json:"type,omitempty" jsonschema:"A name for the items' type, such as product."`
	MaxPages int       `json:"max_pages,omitempty" jsonschema:"The most pages to fetch while learning, up to 100."`
	Fresh    bool      `json:"fresh,omitempty" jsonschema:"Fetch the pages even if an earlier call has."`
	rendering
}

type example struct {
	URL    string  `json:"url,omitempty" jsonschema:"The page that has the values. Leave it out if they are on the start page or one link away."`
	Values []value `json:"values" jsonschema:"The item's fields, in the order that you want."`
}

type value struct {
	Field string          `json:"field" jsonschema:"The field's name."`
	Value json.RawMessage `json:"value" jsonschema:"As it should be in the output: \"$19.99\" gives a text field, 19.99 a number, and a list all matches."`
}

func (t spiderTools) learn(ctx context.Context, args learnArgs) (any, error) {
	request := authoring.LearnRequest{
		URL: args.URL, URLs: args.URLs, Type: args.Type, MaxPages: args.MaxPages, Render: args.Render, WaitFor: args.WaitFor, Fresh: args.Fresh,
	}
	for _, given := range args.Examples {
		example := authoring.Example{URL: given.URL}
		for _, v := range given.Values {
			example.Values = append(example.Values, authoring.Value{Field: v.Field, Value: v.Value})
		}
		request.Examples = append(request.Examples, example)
	}
	learned, err := t.Authoring.Learn(ctx, request)
	if err != nil {
		return nil, err
	}
	learned.Items = learned.Items[:min(len(learned.Items), maxSamples)]
	for len(learned.Items) > 0 && encodedSize(learned) > maxResult { // the spider matters more than its samples
		learned.Items = learned.Items[:len(learned.Items)/2]
	}
	return learned, nil
}

type checkArgs struct {
	Spider string            `json:"spider" jsonschema:"The spider's YAML text, not a file's name."`
	Vars   map[string]string `json:"vars,omitempty" jsonschema:"Values for the spider's vars."`
	URLs   []string          `json:"urls,omitempty" jsonschema:"Start URLs, for a spider that has none."`
}

func (t spiderTools) check(ctx context.Context, args checkArgs) (any, error) {
	job, err := t.Control.Check(ctx, jobspec.Submission{Spider: args.Spider, Vars: args.Vars, URLs: args.URLs})
	return map[string]any{"valid": true, "job": job}, err
}

type tryArgs struct {
	Spider string                     `json:"spider,omitempty" jsonschema:"The spider's YAML text, not a file's name."`
	Job    string                     `json:"job,omitempty" jsonschema:"A job whose spider to use, if you give none."`
	URL    string                     `json:"url,omitempty" jsonschema:"The page. The default is the spider's first start URL."`
	Parser string                     `json:"parser,omitempty" jsonschema:"The parser's name. The default is the first."`
	Args   map[string]json.RawMessage `json:"args,omitempty" jsonschema:"The args that a follow rule would pass to the parser."`
	Vars   map[string]string          `json:"vars,omitempty" jsonschema:"Values for the spider's vars."`
	Fresh  bool                       `json:"fresh,omitempty" jsonschema:"Fetch the page even if an earlier call has."`
	rendering
}

func (t spiderTools) try(ctx context.Context, args tryArgs) (any, error) {
	return t.Authoring.Try(ctx, authoring.TryRequest{
		Spider: args.Spider, Job: args.Job, URL: args.URL, Parser: args.Parser, Args: args.Args, Vars: args.Vars,
		Render: args.Render, WaitFor: args.WaitFor, Fresh: args.Fresh,
	})
}

type repairArgs struct {
	Job   string `json:"job" jsonschema:"The job's name."`
	Apply bool   `json:"apply,omitempty" jsonschema:"Save the repaired spider for the job's next run, if every broken rule has a fix."`
}

func (t spiderTools) repair(ctx context.Context, args repairArgs) (any, error) {
	report, err := t.Authoring.Repair(ctx, authoring.RepairRequest{Job: args.Job})
	if err != nil {
		return nil, err
	}
	apply := args.Apply && report.Spider != ""
	if apply {
		_, err = t.Spiders.Set(ctx, args.Job, supervisor.SpiderEdit{Spider: report.Spider})
	}
	return struct {
		Applied bool `json:"applied"`
		*authoring.Repair
	}{apply, report}, err
}

type getSpiderArgs struct {
	Job    string `json:"job" jsonschema:"The job's name."`
	Offset int    `json:"offset,omitempty" jsonschema:"The next_offset of the previous result, to read on."`
}

func (t spiderTools) get(ctx context.Context, args getSpiderArgs) (any, error) {
	found, err := t.Spiders.Get(ctx, args.Job)
	if err != nil {
		return nil, err
	}
	part, err := partOf(found.Spider, args.Offset)
	return struct {
		Editable bool `json:"editable"`
		textPart
	}{found.Editable, part}, err
}
