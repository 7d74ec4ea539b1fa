package spiders

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/fetch"
	"github.com/trawl/trawl/fetch/browser"
	"github.com/trawl/trawl/internal/demosite"
	"github.com/trawl/trawl/internal/testing/testserver"
	"github.com/trawl/trawl/internal/testing/testsite"
	"github.com/trawl/trawl/sink/file"
	"github.com/trawl/trawl/spider"
)

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// check runs a spider on a site, and checks the number of its items and the data of one.
func check(t *testing.T, text, site string, fetcher trawl.Fetcher, count int64, data string) {
	t.Helper()
	def, err := spider.Parse([]byte(strings.ReplaceAll(text, "http://localhost:8000", site)), spider.Options{
		Getenv: func(name string) (string, bool) {
			value, ok := map[string]string{"SHOPS_PASSWORD": demosite.Password, "SHOPS_KEY": demosite.SigningKey}[name]
			return value, ok
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	def.Spider.Limits.Delay, def.Spider.Limits.Timeout = new(time.Duration), 3*time.Minute
	programs, err := def.OpenPrograms(nil)
	if err != nil {
		t.Fatal(err)
	}
	defer programs.Close()
	var items bytes.Buffer
	status, err := engine.Run(t.Context(), def.Spider, engine.Config{Fetcher: fetcher, Sinks: []trawl.Sink{file.Stream(&items)}})
	if err != nil || status.Counts.Items != count || status.Counts.Failed > 0 {
		t.Fatalf("%+v (%v), want %d items", status, err, count)
	}
	if !strings.Contains(strings.ReplaceAll(items.String(), site, ""), `"data":`+data) {
		t.Errorf("no item has %s:\n%.2000s", data, &items)
	}
}

func TestOnTheDemoSite(t *testing.T) {
	t.Parallel()
	site, folder := testsite.Serve(t, demosite.Handler()).URL, filepath.ToSlash(t.TempDir())
	for _, c := range []struct {
		file  string
		count int64
		data  string
	}{
		{"pagination.yaml", 12, `{"name":"Willow Books","link":"/shop/36","id":36}`},
		{"api.yaml", 36, `{"id":1152921504606847012,"name":"Willow Books","price":1932.0,"tags":["Books"]}`},
		{"profiles.yaml", 36, `{"id":1,"name":"林小满","city":"云溪","sex":"女","age":24,"months":288,"income":{"min":15000,"max":20000},"visits":12000,` +
			`"tags":["喝茶","爬山"],"specs":{"身高":"160cm","居住地":"云溪"},"state":{"badge":null,"id":1,"verified":true},"seen":"20`},
		{"login.yaml", 8, `{"shop":"Magpie Books","percent":8}`},
		{"signed.yaml", 36, `{"id":36,"name":"Willow Books"}`},
		{"article.yaml", 3, `{"title":"A day at Willow Bicycles","text":"The door opens at eight.\n\nThe queue reaches the corner.\n\nThe lights go out.",` +
			`"photos":["/photos/3-1.jpg","/photos/3-2.jpg","/photos/3-3.jpg"],"shop":{"trade":"Bicycles","rating":4.8}}`},
		{"corpus.yaml", 47, `{"source":"/shop/36","title":"Willow Books","text":"# Willow Books\n\nBooks\n`},
		{"download.yaml", 3, `{"shop":"Willow Bicycles","path":"` + folder + `/3-fc98bb17ae0d4582.csv","sha256":"fc98bb17ae0d4582ff41698f004a96422745c01e4728308985b947a7051da838","size":45}`},
	} {
		t.Run(c.file, func(t *testing.T) {
			check(t, strings.Replace(read(t, c.file), "download: prices", "download: "+folder, 1), site, nil, c.count, c.data)
		})
	}
	tutorial := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(read(t, "../../docs/spiders.md"))[1]
	check(t, tutorial, site, nil, 8, `{"name":"Harbour Bakery","trade":"Bakery","price":1959.0}`)
}

func TestWithAPythonParser(t *testing.T) {
	t.Parallel()
	testserver.Find(t, "python3")
	check(t, read(t, "python.yaml"), testsite.Serve(t, demosite.Handler()).URL, nil, 8, `{"name":"Harbour Bakery","number":52,"street":"Otter Street"}`)
}

func TestOnThePostgresManual(t *testing.T) {
	t.Parallel()
	site := testserver.Nginx(t, testserver.PostgresManual)
	check(t, read(t, "postgres.yaml"), site, nil, 183, `{"name":"DROP TABLE","heading":"DROP TABLE","purpose":"remove a table","synopsis":["DROP TABLE [ IF`)
}

func TestInChromium(t *testing.T) {
	t.Parallel()
	path := testserver.Chromium(t)
	client, err := fetch.New(fetch.Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	renderer := browser.New(client, browser.Config{Path: path})
	defer renderer.Close()
	check(t, read(t, "rendered.yaml"), testsite.Serve(t, demosite.Handler()).URL, renderer, 10, `{"name":"Otter Bicycles"}`)
	check(t, read(t, "scrolling.yaml"), testsite.Serve(t, demosite.Handler()).URL, renderer, 36, `{"name":"Willow Books","price":1932.0}`)
}
