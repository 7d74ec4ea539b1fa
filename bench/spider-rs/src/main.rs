//! The workloads on spider-rs, tuned. It writes JSON Lines to standard output.
//!
//!     spider-rs map|scrape URL CONNECTIONS
//!     spider-rs list FILE_OF_URLS CONNECTIONS

use std::io::{self, BufWriter, Stdout, Write};
use std::sync::{Arc, LazyLock, Mutex};
use std::{env, fs};

use scraper::{ElementRef, Html, Node, Selector};
use serde_json::{Value, json};
use spider::page::Page;
use spider::tokio::{runtime::Runtime, task::JoinSet};
use spider::website::Website;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

static OUTPUT: LazyLock<Mutex<BufWriter<Stdout>>> =
    LazyLock::new(|| Mutex::new(BufWriter::with_capacity(64 << 10, io::stdout())));

fn main() {
    let args: Vec<String> = env::args().collect();
    let [_, workload, start, connections] = args.as_slice() else {
        panic!("usage: spider-rs WORKLOAD START CONNECTIONS");
    };
    let connections = connections.parse().expect("CONNECTIONS is a number");
    let runtime = Runtime::new().expect("the runtime starts");
    match workload.as_str() {
        "map" => runtime.block_on(crawl(start, connections, title)),
        "scrape" => {
            let fields = Fields::new(&[("heading", "h1"), ("summary", "div.block")], "section.detail h3");
            runtime.block_on(crawl(start, connections, move |page| fields.extract(page)));
        }
        "list" => {
            let fields = Fields::new(&[("title", "title"), ("heading", "h1"), ("summary", "p")], "h2, h3");
            runtime.block_on(fetch_list(start, connections, fields));
        }
        _ => panic!("there is no workload {workload}"),
    }
    OUTPUT.lock().unwrap().flush().expect("the output is written");
}

/// Extracts in a callback, which runs in the task that fetched the page. A subscription
/// would keep every page in memory, or drop pages when its buffer is full.
async fn crawl(start: &str, connections: usize, extract: impl Fn(&Page) -> Value + Send + Sync + 'static) {
    let mut website = Website::new(start);
    website.with_concurrency_limit(Some(connections));
    website.with_on_should_crawl_callback_closure(Some(move |page: &Page| {
        if page.status_code.is_success() {
            write_item(page, extract(page));
        }
        true
    }));
    website.crawl_raw().await;
}

/// Fetches the URLs in a file, and looks for no links.
async fn fetch_list(path: &str, connections: usize, fields: Fields) {
    let list = fs::read_to_string(path).expect("the list is read");
    let urls: Vec<String> = list.lines().map(String::from).collect();
    // The client opens its connections on a thread that only a crawl starts by itself.
    spider::utils::connect::init_background_runtime();
    let client = Website::new(&urls[0]).configure_http_client();
    let queue = Arc::new(Mutex::new(urls.into_iter()));
    let fields = Arc::new(fields);
    let mut fetchers = JoinSet::new();
    for _ in 0..connections {
        let (client, queue, fields) = (client.clone(), queue.clone(), fields.clone());
        fetchers.spawn(async move {
            let next = || queue.lock().unwrap().next();
            while let Some(url) = next() {
                let page = Page::new_page(&url, &client).await;
                write_item(&page, fields.extract(&page));
            }
        });
    }
    fetchers.join_all().await;
}

fn write_item(page: &Page, data: Value) {
    let line = format!("{{\"url\":{},\"data\":{data}}}\n", json!(page.get_url()));
    OUTPUT.lock().unwrap().write_all(line.as_bytes()).expect("the output is written");
}

/// Takes the title that spider-rs found in its scan for links, and decodes its entities.
fn title(page: &Page) -> Value {
    let metadata = page.get_metadata().as_ref();
    let raw = metadata.and_then(|m| m.title.as_deref()).unwrap_or_default();
    json!({"title": text(Html::parse_fragment(raw).root_element())})
}

/// Compiled selectors: some whose first match is wanted, and one for all its matches.
struct Fields {
    firsts: Vec<(&'static str, Selector)>,
    members: Selector,
}

impl Fields {
    fn new(firsts: &[(&'static str, &str)], members: &str) -> Self {
        let compile = |css| Selector::parse(css).expect("the selector is valid");
        Self { firsts: firsts.iter().map(|&(name, css)| (name, compile(css))).collect(), members: compile(members) }
    }

    fn extract(&self, page: &Page) -> Value {
        let document = Html::parse_document(&page.get_html_cow());
        let root = document.root_element();
        let mut data = json!({"members": root.select(&self.members).map(text).collect::<Vec<_>>()});
        for (name, selector) in &self.firsts {
            data[name] = json!(root.select(selector).next().map(text));
        }
        data
    }
}

/// Reads an element as trawl does: a `<br>` is white space, which is collapsed.
fn text(element: ElementRef) -> String {
    let mut raw = String::new();
    for node in element.descendants() {
        let parent = node.parent().and_then(ElementRef::wrap);
        let is_code = parent.is_some_and(|p| matches!(p.value().name(), "script" | "style"));
        match node.value() {
            Node::Text(text) if !is_code => raw.push_str(text),
            Node::Element(e) if e.name() == "br" => raw.push(' '),
            _ => {}
        }
    }
    raw.split_whitespace().collect::<Vec<_>>().join(" ")
}
