//! HTML pages: which part is the article, and what the page says of itself.

use url::Url;

use super::{
    blocks::{self, Block, Escape},
    markdown,
    metadata::{Metadata, Visibility},
    navigation, staff, take_title,
    tree::{Document, Node},
};

/// Where help-centre themes and site generators put the article's text.
const BODY_CLASSES: [&str; 7] = [
    "article-body",
    "article-content",
    "article__body",
    "entry-content",
    "post-content",
    "markdown-body",
    "theme-doc-markdown",
];
const TITLE_SEPARATORS: [&str; 5] = [" | ", " – ", " — ", " · ", " - "];

/// A page from a site, ready to be kept as a file.
pub struct WebPage {
    pub title: Option<String>,
    /// Empty if it has no text of its own.
    pub markdown: String,
    pub visibility: Visibility,
    pub forbids_indexing: bool,
}

impl WebPage {
    /// A whole page, as a browser gets it from `url`.
    pub fn read(html: &str, url: &Url) -> WebPage {
        let (document, mut metadata) = (Document::parse(&staff::without_marked_stretches(html)), Metadata::default());
        add_metadata(&document, &mut metadata);
        let mut blocks = blocks_of(content_of(&document), Some(url), markdown::escape);
        take_title(&mut blocks, metadata.title().as_deref().map(markdown::escape));
        WebPage {
            title: metadata.title(),
            markdown: markdown::write(&navigation::without_labels(blocks)),
            visibility: metadata.visibility(),
            forbids_indexing: metadata.forbids_indexing(),
        }
    }

    /// An article's body alone, as an API gives it.
    pub fn of_body(title: String, html: &str, url: &Url, visibility: Visibility) -> WebPage {
        let blocks =
            blocks_of(Document::parse(&staff::without_marked_stretches(html)).root(), Some(url), markdown::escape);
        WebPage { title: Some(title), markdown: markdown::write(&blocks), visibility, forbids_indexing: false }
    }
}

/// Adds what the page says of itself to `metadata`. `link` gives the page's address from that.
pub(super) fn read(html: &str, metadata: &mut Metadata, link: impl Fn(&Metadata) -> Option<String>) -> Vec<Block> {
    let document = Document::parse(html);
    add_metadata(&document, metadata);
    let base = link(metadata).and_then(|link| Url::parse(&link).ok());
    blocks_of(content_of(&document), base.as_ref(), blocks::as_written)
}

fn blocks_of(content: Node<'_>, base: Option<&Url>, escape: Escape) -> Vec<Block> {
    blocks::of(navigation::without_boilerplate(content).root(), base, escape)
}

fn add_metadata(document: &Document, metadata: &mut Metadata) {
    metadata.add_all("title", title_of(document));
    for tag in document.root().descendants(|name| name == "meta") {
        metadata.add_all(&(tag.attribute("name") + &tag.attribute("property")), [tag.attribute("content")]);
    }
    let canonical = document.root().descendants(|name| name == "link").filter(|it| it.attribute("rel") == "canonical");
    metadata.add_all("canonical", canonical.map(|link| link.attribute("href")));
}

/// Its main heading, or else its `<title>` without the site's name.
fn title_of(document: &Document) -> Option<String> {
    let headings = |node: Node<'_>| -> Vec<String> {
        let texts = node.descendants(|name| name == "h1").map(|heading| heading.texts().collect::<String>());
        texts
            .map(|text| text.trim_matches([' ', '\n', '\t', '¶', '\u{200b}']).to_owned())
            .filter(|text| !text.is_empty())
            .collect()
    };
    let in_the_tab = document.title.trim();
    let end = TITLE_SEPARATORS.iter().find_map(|separator| in_the_tab.rfind(separator));
    let without_site = &in_the_tab[..end.unwrap_or(in_the_tab.len())];
    let in_the_page = headings(document.root());
    // The site's own name can be an `h1` too, and comes first.
    let in_both = in_the_page.iter().rfind(|heading| in_the_tab.contains(heading.as_str())).cloned();
    let in_the_article = headings(navigation::without_boilerplate(content_of(document)).root()).into_iter().next();
    in_both
        .filter(|heading| in_the_article.is_none() && (in_the_page.len() > 1 || without_site.contains(heading)))
        .or(in_the_article)
        .or_else(|| Some(without_site.to_owned()).filter(|title| !title.is_empty()))
        .or_else(|| in_the_page.last().cloned())
}

/// The narrowest element that is marked as holding the article.
fn content_of(document: &Document) -> Node<'_> {
    let root = document.root();
    let is_body = |element: &Node<'_>| {
        element.attribute("itemprop") == "articleBody"
            || element.attribute("class").split_whitespace().any(|class| BODY_CLASSES.contains(&class))
    };
    let is_main = |element: &Node<'_>| element.name() == "main" || element.attribute("role") == "main";
    let boxes = || root.descendants(|name| matches!(name, "div" | "section" | "article" | "main"));
    let main = boxes().find(is_main).unwrap_or(root);
    // Of several, each is only a part: one question of many, or the teaser of another page.
    let mut articles = main.descendants(|name| name == "article");
    let only_article = articles.next().filter(|_| articles.next().is_none());
    let mut bodies = boxes().filter(is_body).peekable();
    let outermost = bodies.next();
    let only_body = outermost.filter(|body| bodies.count() == body.descendants(|_| true).filter(is_body).count());
    only_body.or(only_article).filter(|element| element.text_length() > 0).unwrap_or(main)
}
