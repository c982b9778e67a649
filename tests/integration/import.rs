//! `baton import`, from sites on loopback.

use std::{
    collections::HashMap,
    io::Write,
    sync::{Arc, Mutex},
};

use axum::{
    Router,
    http::{HeaderMap, StatusCode, Uri},
};
use flate2::{Compression, write::GzEncoder};
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::harness::{Ran, Site, has};

/// A status, a header and a body.
type Reply = (u16, (&'static str, String), Vec<u8>);

#[derive(Clone)]
struct WebSite {
    url: String,
    replies: Arc<Mutex<HashMap<String, Reply>>>,
    /// Each path with its query, and the `Authorization` that came with it.
    requests: Arc<Mutex<Vec<(String, String)>>>,
}

impl WebSite {
    async fn start() -> WebSite {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let site = WebSite { url, replies: Arc::default(), requests: Arc::default() };
        let served = site.clone();
        let router = Router::new().fallback(async move |uri: Uri, headers: HeaderMap| {
            let authorization = headers.get("authorization").map_or("", |value| value.to_str().unwrap());
            served.requests.lock().unwrap().push((uri.to_string(), authorization.to_owned()));
            let reply = served.replies.lock().unwrap().get(&uri.to_string()).cloned();
            let (status, header, body) = reply.unwrap_or((404, ("server", String::new()), Vec::new()));
            (StatusCode::from_u16(status).unwrap(), [header], body)
        });
        tokio::spawn(async { axum::serve(listener, router).await });
        site
    }

    fn answer(&self, path: &str, status: u16, (name, value): (&'static str, &str), body: impl Into<Vec<u8>>) {
        self.replies.lock().unwrap().insert(path.to_owned(), (status, (name, value.to_owned()), body.into()));
    }

    fn put(&self, path: &str, body: impl Into<Vec<u8>>) {
        self.answer(path, 200, ("content-type", "text/html"), body);
    }

    fn page(&self, path: &str, title: &str, text: &str) {
        self.put(path, format!("<nav>Menu</nav><main><h1>{title}</h1><p>{text}</p></main>"));
    }

    fn sitemap(&self, root: &str, places: &[&str]) -> String {
        let absolute =
            |place: &&str| if place.starts_with('/') { format!("{}{place}", self.url) } else { (*place).to_owned() };
        let entries: String = places.iter().map(absolute).map(|url| format!("<url><loc> {url} </loc></url>")).collect();
        format!("<?xml version='1.0'?><{root} xmlns='http://www.sitemaps.org/schemas/sitemap/0.9'>{entries}</{root}>")
    }

    fn list(&self, places: &[&str]) {
        self.put("/sitemap.xml", self.sitemap("urlset", places));
    }

    fn was_asked_for(&self, part: &str) -> bool {
        self.requests.lock().unwrap().iter().any(|(path, _)| path.contains(part))
    }
}

async fn import(site: &Site, url: &str) -> Ran {
    site.run(&["import", url, "help"]).await
}

fn file(site: &Site, name: &str) -> Option<String> {
    std::fs::read_to_string(site.path(&format!("help/{name}"))).ok()
}

#[tokio::test]
async fn a_sitemap_s_pages_become_answers_with_their_links() {
    let (site, web) = (Site::new().await, WebSite::start().await);
    let mut packed = GzEncoder::new(Vec::new(), Compression::default());
    packed
        .write_all(web.sitemap("urlset", &["/help/billing/export.html", "/help/café/", "/blog/news"]).as_bytes())
        .unwrap();
    web.put("/robots.txt", format!("Sitemap: {}/maps.xml", web.url));
    web.put("/maps.xml", web.sitemap("sitemapindex", &["/pages.xml.gz", "/maps.xml"]));
    web.put("/pages.xml.gz", packed.finish().unwrap());
    web.page("/help/billing/export.html", "Exporting invoices: \"how\"", "Export invoices under Billing.");
    web.answer("/help/caf%C3%A9/", 200, ("content-type", "text/html; charset=ISO-8859-1"), *b"<p>Caf\xe9 hours.");
    has(import(&site, &format!("{}/help", web.url)).await.stdout, "2 added");
    has(file(&site, "café.md").unwrap(), "Café hours.");
    assert!(!web.was_asked_for("blog"));

    site.write("baton.toml", "specialists.help = { description = 'Help.', articles = 'help' }");
    assert_eq!(
        site.serve().await.say("c", "How do I export invoices?").await,
        format!(
            "Exporting invoices: \"how\"\n\nExport invoices under Billing.\n\n{}/help/billing/export.html",
            web.url
        )
    );
}

#[tokio::test]
async fn it_stays_on_the_site_within_its_rules_and_inside_the_folder() {
    let (site, web, other) = (Site::on_sqlite(), WebSite::start().await, WebSite::start().await);
    let elsewhere = format!("{}/page", other.url);
    let rules = "User-agent: *\nDisallow: /\n\nUser-agent: Baton\nDisallow: /closed\nAllow: /closed/door$";
    web.put("/robots.txt", format!("{rules}\nSitemap: {}/sitemap.xml", other.url));
    web.list(&[
        "/closed/room",
        "/closed/door",
        &elsewhere,
        "/away",
        "/sneak",
        "/old",
        "/hidden",
        "/..%2F..%2Fout",
        "/A",
        "/a",
    ]);
    for path in ["/closed/door", "/new", "/..%2F..%2Fout", "/A", "/a"] {
        web.page(path, "Title", path);
    }
    web.put("/hidden", "<meta name=robots content='noindex, follow'><p>Text.");
    for (path, target) in [("/away", &*elsewhere), ("/sneak", "/closed/room"), ("/old", "/new")] {
        web.answer(path, 302, ("location", target), "");
    }
    let ran = import(&site, &web.url).await;
    for words in
        ["room: robots.txt forbids it", "away: it redirects to another site", "noindex", "5 added", "5 skipped"]
    {
        has(ran.stdout.clone(), words);
    }
    assert!(ran.ok && !web.was_asked_for("room") && !other.was_asked_for(""));
    has(file(&site, "old.md").unwrap(), &format!("url: \"{}/new\"", web.url));
    assert!(file(&site, "out.md").is_some() && file(&site, "closed/door.md").is_some());

    web.answer("/robots.txt", 500, ("server", ""), "");
    has(import(&site, &web.url).await.stderr, "robots.txt: the server answered 500");
    web.answer("/robots.txt", 301, ("location", &elsewhere), "");
    has(import(&site, &web.url).await.stderr, "robots.txt: it redirects to another site");
}

#[tokio::test]
async fn importing_again_updates_the_folder_and_keeps_what_the_team_wrote() {
    let (site, web) = (Site::on_sqlite(), WebSite::start().await);
    let paths = ["/same", "/edited", "/busy", "/own", "/gone"];
    web.list(&paths);
    for path in paths {
        web.page(path, "Title", "Old text.");
    }
    site.write("help/own.md", "Ours.");
    has(import(&site, &web.url).await.stdout, "own.md is not from this import");
    let added = "questions:\n- why?\n\"restricted\": true\n---\n\n";
    site.write("help/edited.md", &file(&site, "edited.md").unwrap().replace("---\n\n", added));

    web.list(&paths[..4]);
    web.page("/edited", "Title", "New text.");
    web.answer("/busy", 429, ("retry-after", "0"), "");
    let ran = import(&site, &web.url).await;
    has(ran.stdout, "0 added, 1 updated, 1 unchanged, 1 removed, 1 skipped, 1 failed");
    assert!(ran.ok && file(&site, "busy.md").is_some() && file(&site, "gone.md").is_none());
    has(file(&site, "edited.md").unwrap(), &format!("{added}New text."));
    assert_eq!(file(&site, "own.md").unwrap(), "Ours.");

    web.answer("/busy", 403, ("server", ""), "");
    web.answer("/edited", 302, ("location", "/login"), "");
    web.page("/login", "Sign in", "Your password?");
    let ran = import(&site, &web.url).await;
    assert!(!ran.ok && ran.stdout.contains("0 removed") && file(&site, "edited.md").unwrap().contains("New text."));

    // A new page whose name comes first does not take an earlier one's file.
    web.list(&["/-edited", "/edited", "/private/notes"]);
    for path in ["/-edited", "/edited", "/private/notes"] {
        web.page(path, "Title", path);
    }
    has(import(&site, &web.url).await.stdout, "2 added, 1 updated");
    has(file(&site, "edited.md").unwrap(), &format!("{added}/edited"));
    assert!(file(&site, "private-pages/notes.md").is_some());

    for (sitemap, cause) in
        [("<html></html>".to_owned(), "it holds <html>"), (web.sitemap("urlset", &["/404"]), "no page")]
    {
        web.put("/sitemap.xml", sitemap);
        has(import(&site, &web.url).await.stderr, cause);
        assert!(file(&site, "edited.md").is_some());
    }
}

#[tokio::test]
async fn zendesk_s_articles_come_page_by_page_with_who_may_see_them() {
    let (site, web, other) = (Site::on_sqlite(), WebSite::start().await, WebSite::start().await);
    let article = |id: u32, draft: bool, segment: Option<u32>| -> Value {
        json!({"id": id, "title": format!("Title {id}"), "body": "<p>Text.</p>", "locale": "de", "draft": draft,
            "user_segment_id": segment, "html_url": format!("https://help.example/hc/de/articles/{id}")})
    };
    let (first, elsewhere) = ("/api/v2/help_center/de/articles.json?page[size]=100", format!("{}/more", other.url));
    let second = format!("{first}&page%5Bafter%5D=x");
    let listing = json!({"articles": [article(1, false, None), article(2, true, None)],
        "meta": {"has_more": true, "after_cursor": "x"}, "links": {"next": elsewhere}});
    web.put(first, listing.to_string());
    web.put(&second, json!({"articles": [article(3, false, Some(7))], "meta": {"has_more": false}}).to_string());
    let import = async || {
        let mut command = site.command(&["import", &format!("{}/hc/de", web.url), "help", "--zendesk"]);
        command.env("BATON_ZENDESK_EMAIL", "a@b.c").env("BATON_ZENDESK_TOKEN", "t").output().await.unwrap()
    };
    assert!(import().await.status.success());
    has(file(&site, "de/1.md").unwrap(), "url: \"https://help.example/hc/de/articles/1\"");
    assert_eq!(file(&site, "de/2.md"), None);
    assert_eq!(web.requests.lock().unwrap().last().unwrap().1, "Basic YUBiLmMvdG9rZW46dA==");
    site.write("baton.toml", "specialists.help = { description = 'Help.', articles = 'help' }");
    has(site.run(&["check"]).await.stdout, "staff only: de/3");

    web.put(first, json!({"articles": [article(1, false, None)], "next_page": elsewhere}).to_string());
    has(String::from_utf8(import().await.stderr).unwrap(), "it is on another site");
    assert!(!other.was_asked_for("") && file(&site, "de/3.md").is_some());
}
