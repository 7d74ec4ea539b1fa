package elastic_test

import (
	"crypto/rand"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/testing/sinktest"
	"github.com/trawl/trawl/internal/testing/testserver"
	"github.com/trawl/trawl/sink/elastic"
	"github.com/trawl/trawl/sink/internal/outbox/outboxtest"
)

var open = outboxtest.Opener(elastic.Open)

func TestMain(m *testing.M) { sinktest.Main(m, open) }

func TestAddresses(t *testing.T) {
	base := "elastic+http://ann:s3cr3t@" + testserver.FreeAddr(t)
	outboxtest.Malformed(t, open, map[string]string{
		base:                       "name an index",
		base + "/Pages":            "lower case",
		base + "/_all":             "does not start with _",
		base + "/a%2Fb":            "has no space",
		base + "/i?api_key=s3cr3t": "only one of",
		base + "/i?apikey=s3cr3t":  `unknown option "apikey"`,
	})
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<h1>Welcome</h1>") }))
	defer other.Close()
	outboxtest.Unusable(t, open, map[string]string{base + "/i": "refused", "elastic+" + other.URL + "/i": "not that of Elasticsearch"})
}

// A real node sheds load only when its queues overflow, which no test can time.
func TestItemsThatAreShedAreSentAgain(t *testing.T) {
	var requests atomic.Int32
	var last atomic.Value
	busy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if path.Base(r.URL.Path) != "_bulk" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		body, _ := io.ReadAll(r.Body)
		last.Store(string(body))
		switch requests.Add(1) {
		case 2:
			w.WriteHeader(http.StatusTooManyRequests)
		case 3:
			fmt.Fprint(w, `{"items":[{"index":{"status":201}},{"index":{"status":429,"error":{"type":"rejected_execution_exception"}}}]}`)
		default:
			fmt.Fprint(w, `{"items":[{"index":{"status":201}}]}`)
		}
	}))
	defer busy.Close()
	items := sinktest.Items(0, 2)
	outboxtest.Deliver(t, outboxtest.Open(t, open, "elastic+"+busy.URL+"/i"), items, nil)
	if body := last.Load().(string); requests.Load() != 4 || strings.Contains(body, items[0].ID) || !strings.Contains(body, items[1].ID) {
		t.Errorf("request %d was %s", requests.Load(), body)
	}
}

type node struct{ *testserver.Process }

func TestOpenSearch(t *testing.T) {
	n := node{testserver.OpenSearch(t)}
	t.Run("behind a gateway", n.gateway)
	t.Run("values", n.values)
	t.Run("refusals", n.refusals)
	t.Run("the user's template", n.template)
	t.Run("an index that takes no writes", n.blocked)
	t.Run("the user's fields", n.usersFields)
	t.Run("a pipeline", n.pipeline)
	t.Run("an alias", n.alias)
	t.Run("the user's mapping", n.usersMapping)
	t.Run("frozen", func(t *testing.T) { outboxtest.Frozen(t, open, n.fresh(t)+"?timeout=3s", n.Pid()) })
	sinktest.Run(t, sinktest.Backend{Open: open, Fresh: n.fresh, Read: n.read, Server: n, Removing: sinktest.WithRemovals, Refused: json.RawMessage(`{"title":{"a":1}}`)})
}

func (n node) fresh(*testing.T) string {
	return "elastic+http://" + n.Addr + "/" + strings.ToLower(rand.Text())
}

func (n node) call(t *testing.T, method, target, body string) string {
	t.Helper()
	request, _ := http.NewRequestWithContext(t.Context(), method, "http://"+n.Addr+"/"+target, strings.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("%s %s: %s %v", method, target, reply, err)
	}
	return string(reply)
}

func (n node) search(t *testing.T, destination, query string) (items []trawl.Item) {
	t.Helper()
	index := path.Base(destination)
	n.call(t, "POST", index+"/_refresh", "")
	var found struct {
		Hits struct {
			Hits []struct {
				ID     string     `json:"_id"`
				Source trawl.Item `json:"_source"`
			}
		}
	}
	if err := json.Unmarshal([]byte(n.call(t, "POST", index+"/_search", `{"size":10000,"query":`+query+`}`)), &found); err != nil {
		t.Fatal(err)
	}
	for _, hit := range found.Hits.Hits {
		if hit.ID != hit.Source.ID {
			t.Errorf("item %s has the _id %s", hit.Source.ID, hit.ID)
		}
		items = append(items, hit.Source)
	}
	return items
}

func (n node) read(t *testing.T, destination string) []trawl.Item {
	return n.search(t, destination, `{"match_all":{}}`)
}

// gateway puts TLS, credentials and a path in front of the node, which has no
// security plugin.
func (n node) gateway(t *testing.T) {
	identity := testserver.NewIdentity(t)
	pair, err := tls.LoadX509KeyPair(identity.Pair, identity.Pair)
	if err != nil {
		t.Fatal(err)
	}
	proxy := http.StripPrefix("/search", httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: n.Addr}))
	gateway := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch _, password, _ := r.BasicAuth(); {
		case password == testserver.AccountPassword:
			proxy.ServeHTTP(w, r)
		case r.Header.Get("Authorization") != "ApiKey aWQ6czNjcjN0":
			w.WriteHeader(http.StatusUnauthorized)
		case path.Base(r.URL.Path) != "_bulk": // the key is for writing alone
			w.WriteHeader(http.StatusForbidden)
		default:
			proxy.ServeHTTP(w, r)
		}
	}))
	gateway.TLS = &tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: tls.RequireAnyClientCert}
	gateway.Config.ErrorLog = log.New(io.Discard, "", 0)
	gateway.StartTLS()
	defer gateway.Close()
	index := gateway.Listener.Addr().String() + "/search/guarded?client_cert=" + identity.Pair
	for i, destination := range []string{
		testserver.AccountInURL + index + "&ca_certs=" + identity.CA, index + "&verify_certs=false&api_key=id:s3cr3t",
	} {
		outboxtest.Deliver(t, outboxtest.Open(t, open, "elastic+https://"+destination), sinktest.Items(i, 1), nil)
	}
	outboxtest.Count(t, n.read(t, "guarded"), 2)
	n.call(t, "PUT", "rolled-000001", `{"aliases":{"rolled":{"is_write_index":true}}}`)
	n.call(t, "POST", "rolled/_rollover", "")
	writeOnly := outboxtest.Open(t, open, "elastic+https://"+index+"&verify_certs=false&api_key=id:s3cr3t")
	sinktest.ExpectUnreadable(t, writeOnly.(trawl.Database), "", sinktest.Type)
	outboxtest.Unusable(t, open, map[string]string{
		"elastic+https://" + strings.Replace(index, "guarded", "rolled", 1) + "&verify_certs=false&api_key=id:s3cr3t": "several indexes",
		"elastic+https://ann:s3cr3t-not@" + index + "&ca_certs=" + identity.CA:                                        "401",
		"elastic+https://" + testserver.AccountInURL + index:                                                          "unknown authority",
	})
}

func (n node) values(t *testing.T) {
	destination, items := n.fresh(t), sinktest.Items(0, 5)
	for i, data := range []string{
		`{"title":"2026-01-02","price":10,"sku":9007199254740992}`, `{"title":"Not a date","price":10.5,"sku":9007199254740993}`,
		`{"price":"ask us","_id":"mine"}`, `{"sku":18446744073709551616,"new":18446744073709551616}`, `{"fine":0.12345678901234567890123}`,
	} {
		items[i].Data = json.RawMessage(data)
	}
	outboxtest.Deliver(t, outboxtest.Open(t, open, destination), items, nil)
	for query, i := range map[string]int{
		`{"range":{"data.price":{"gt":10}}}`: 1, `{"term":{"data.sku.long":9007199254740993}}`: 1, `{"term":{"_ignored":"data.price"}}`: 2,
		`{"range":{"data.new":{"gt":1e19}}}`: 3, `{"term":{"url":"http://localhost/4"}}`: 4,
	} {
		if found := n.search(t, destination, query); len(found) != 1 || string(found[0].Data) != string(items[i].Data) {
			t.Errorf("%v finds %v, want %v", query, found, items[i].Data)
		}
	}
}

func (n node) refusals(t *testing.T) {
	destination, items, wide := n.fresh(t), sinktest.Items(0, 10), map[string]bool{}
	for i := range 1001 {
		wide[fmt.Sprint("f", i)] = true
	}
	items[1].Data = json.RawMessage(`{"title":{"a":1}}`)
	items[3].ID = strings.Repeat("i", 513)
	items[5].Data, _ = json.Marshal(wide)
	items[7].Data = outboxtest.Text(11 << 20)
	outboxtest.Deliver(t, outboxtest.Open(t, open, destination), items, map[int]string{
		1: "mapper_parsing_exception", 3: "512 bytes", 5: "Limit of total fields", 7: "413",
	})
	outboxtest.Count(t, n.read(t, destination), 6)
}

func (n node) template(t *testing.T) {
	n.call(t, "PUT", "_index_template/mine", `{"index_patterns":["mine-*"],"template":{"mappings":{"properties":{"url":{"type":"text"}}}}}`)
	outboxtest.Open(t, open, "elastic+http://"+n.Addr+"/mine-1")
	if got := n.call(t, "GET", "mine-1/_mapping", ""); got != `{"mine-1":{"mappings":{"properties":{"url":{"type":"text"}}}}}` {
		t.Errorf("the mapping is %s", got)
	}
	outboxtest.Count(t, n.read(t, "mine-1"), 0)
}

// blocked checks that what is wrong with an index is not held against the items.
func (n node) blocked(t *testing.T) {
	destination := n.fresh(t)
	sink, index := outboxtest.Open(t, open, destination), path.Base(destination)
	outboxtest.Unusable(t, open, map[string]string{destination + "?pipeline=none": "pipeline with id [none]"})
	halts := func(text string) {
		t.Helper()
		if err := sink.Write(t.Context(), sinktest.Items(0, 2)); err == nil || outboxtest.Retries(err) || !strings.Contains(err.Error(), text) {
			t.Errorf("Write gave %v, want a final %s", err, text)
		}
		outboxtest.Unusable(t, open, map[string]string{destination: text})
	}
	n.call(t, "PUT", index+"/_settings", `{"index.blocks.write":true}`)
	halts("cluster_block_exception")
	n.call(t, "POST", index+"/_close", "")
	halts("index_closed_exception")
	n.call(t, "DELETE", index, "")
}

func BenchmarkWrite(b *testing.B) {
	sinktest.Benchmark(b, open, "elastic+http://"+testserver.OpenSearch(b).Addr+"/items")
}
