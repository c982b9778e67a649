//! Tells what surrounds an article, or points away from it, from the article itself.

use std::sync::LazyLock;

use regex::Regex;

use super::{
    blocks::Block,
    tree::{Before, Document, Node, heading_level},
};

const BOILERPLATE_TAGS: [&str; 7] = ["nav", "footer", "aside", "menu", "form", "header", "button"];
const ROLES: [&str; 7] = ["navigation", "banner", "contentinfo", "complementary", "search", "dialog", "menu"];
/// Words in the class of what is no content.
const CLASS_WORDS: &str = "nav navbar navigation menu sidebar breadcrumb breadcrumbs toc footer cookie cookies consent \
    related relatives share sharing social comments feedback vote votes rating pagination pager meta metadata author \
    byline subscribe newsletter skip masthead topbar updated";
/// An id is often made from a heading, so it counts only if its other words are among these.
const PLACE_WORDS: &str = "site page main top left right banner bar article articles links notice wrapper container";
const CALLOUT_WORDS: &str = "note tip info caution warning danger callout admonition alert";
const LONGEST_LABEL: usize = 60;

static NAVIGATION_LABEL: LazyLock<Regex> = LazyLock::new(|| {
    let phrases = [
        r"related( (articles?|topics?|links?|pages?|content|guides?))?",
        r"see also|table of contents|on this page|in this (article|guide|section)(, .{0,30})?|jump to",
        r"articles in this section|recently viewed articles|back to top|skip to (main )?content|edit this page.*",
        r"(was|did you find) this (article |page |answer )?(helpful|useful).*|did this answer your question",
        r"\d+ out of \d+ found this helpful|(last (updated|modified|edited)( on|:)?|updated( on|:)) .{0,12}\d.{0,20}",
    ];
    Regex::new(&format!(r"(?i)^({})[\s:?.]*$", phrases.join("|"))).expect("a valid pattern")
});
static NAVIGATION_LINK: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?i)^\W*((back to|return to|previous|prev|skip to|edit this)\b|(back|home|next)\W*$|next\s*:)|^\s*[←«‹]",
    )
    .expect("a valid pattern")
});

/// Without menus, sidebars, footers and rows of links.
pub(super) fn without_boilerplate(content: Node<'_>) -> Document {
    let length = content.text_length();
    // A wrapper may be a form, or have a class such as `with-sidebar`.
    let wraps_the_article = |element: Node<'_>| {
        !matches!(element.name(), "nav" | "footer" | "aside" | "header" | "ul")
            && 2 * element.text_length() > length
            && element.descendants(|name| matches!(name, "h1" | "p")).any(has_words_outside_links)
    };
    content.pruned(|element, before| {
        let is_in_a_sentence =
            element.name() == "button" && before.text.ends_with(|letter: char| letter.is_lowercase() || letter == ',');
        (is_boilerplate(element) && !is_in_a_sentence && !wraps_the_article(element))
            || is_a_row_of_links(element, before)
    })
}

fn words(names: &str) -> impl Iterator<Item = &str> {
    names.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty())
}

fn is_among(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|listed| listed.eq_ignore_ascii_case(word))
}

/// Whether its name, role, class or id says that it belongs to the site, and not to the article.
fn is_boilerplate(element: Node<'_>) -> bool {
    let (name, class, id) = (element.name(), element.attribute("class"), element.attribute("id"));
    let is_content = match name {
        "aside" => words(&class).any(|word| is_among(word, CALLOUT_WORDS)),
        "button" => !element.attribute("aria-expanded").is_empty(),
        "header" => element.descendants(|name| heading_level(name) > Some(1)).next().is_some(),
        _ => false,
    };
    let is_box = matches!(name, "div" | "section" | "ul" | "ol" | "p" | "table");
    let id_says_so = name != "section"
        && !class.contains("section")
        && words(&id).any(|word| is_among(word, CLASS_WORDS))
        && words(&id).all(|word| is_among(word, CLASS_WORDS) || is_among(word, PLACE_WORDS));
    (BOILERPLATE_TAGS.contains(&name) && !is_content)
        || ROLES.contains(&&*element.attribute("role"))
        || (is_box && (id_says_so || words(&class).any(|word| is_among(word, CLASS_WORDS))))
}

/// Whether it is nothing but links that lead around the site or the page.
fn is_a_row_of_links(element: Node<'_>, before: Before<'_>) -> bool {
    if !matches!(element.name(), "p" | "div" | "ul" | "ol") || has_words_outside_links(element) {
        return false;
    }
    let addresses: Vec<String> = element.descendants(|name| name == "a").map(|link| link.attribute("href")).collect();
    match &addresses[..] {
        [] => false,
        all if all.iter().all(|address| address.starts_with('#')) => true,
        [_] => NAVIGATION_LINK.is_match(&element.texts().collect::<String>()),
        _ if before.text.ends_with(':') => false,
        // Under a heading, steps and links to other sites are the answer, as a list of downloads is.
        all => !(before.is_a_heading && (element.name() == "ol" || all.iter().all(|address| address.contains("://")))),
    }
}

fn has_words_outside_links(node: Node<'_>) -> bool {
    match node.name() {
        "a" => false,
        name if name.is_empty() || heading_level(name).is_some() => {
            node.texts().any(|text| text.contains(char::is_alphanumeric))
        }
        _ => node.children().any(has_words_outside_links),
    }
}

/// Without "Related articles" and its list, "Was this helpful?" and the like.
pub(super) fn without_labels(blocks: Vec<Block>) -> Vec<Block> {
    let (mut kept, mut follows_a_label) = (Vec::new(), false);
    for block in blocks {
        let is_its_list =
            follows_a_label && matches!(&block, Block::List(items) if items.iter().all(|item| item.starts_with('-')));
        follows_a_label = matches!(&block, Block::Heading { text, .. } | Block::Paragraph(text)
            if text.len() <= LONGEST_LABEL && NAVIGATION_LABEL.is_match(text));
        if !follows_a_label && !is_its_list {
            kept.push(block);
        }
    }
    kept
}
