use super::*;
use crate::{
    articles::{Format, Location},
    config::Specialist,
};

fn page(id: &str, content: &str) -> Arc<Article> {
    Arc::new(Article::read(content, Format::Markdown, &Location { id, site: None }).unwrap())
}

async fn knowledge(folders: &[(&str, &[(&str, &str)])]) -> Knowledge {
    let specialists = folders.iter().map(|(name, pages)| {
        let (staff_articles, articles) =
            pages.iter().map(|(id, content)| page(id, content)).partition(|it| it.is_staff_only);
        ((*name).to_owned(), Specialist { articles, staff_articles, ..Specialist::default() })
    });
    Knowledge::open(&Settings { specialists: specialists.collect(), ..Settings::default() }, None).await.unwrap()
}

fn ids(found: &Found) -> Vec<&str> {
    found.0.iter().map(|hit| hit.article.id.as_str()).collect()
}

const EXPORT: (&str, &str) =
    ("export", "# Exporting invoices\n## Formats\nInvoices export as PDF.\n## Limits\nTen a day.");

#[tokio::test]
async fn words_match_by_their_stems_and_the_best_passage_is_named() {
    let knowledge = knowledge(&[("help", &[EXPORT, ("other", "# Passwords\nReset yours in Settings.")])]).await;
    let found = knowledge.search("is there a limit when I export an invoice?", Scope::default()).await;
    assert_eq!(found.sure().map(Hit::excerpt), Some(Excerpt { article: "export".into(), passages: vec![1] }));
    assert!(knowledge.search("how do I do that?", Scope::default()).await.0.is_empty());
}

#[tokio::test]
async fn two_that_fit_alike_are_only_plausible_but_a_copy_is_no_rival() {
    let (mac, linux) =
        (("mac", "# Install on Mac\nRun the installer."), ("linux", "# Install on Linux\nRun the installer."));
    let knowledge = knowledge(&[("a", &[mac, linux, EXPORT]), ("b", &[EXPORT])]).await;
    let found = knowledge.search("run installer to install", Scope::default()).await;
    assert_eq!((found.sure().is_some(), found.titles()), (false, vec!["mac".to_owned(), "linux".to_owned()]));
    assert!(knowledge.search("export invoices as PDF", Scope::default()).await.sure().is_some());
}

#[tokio::test]
async fn a_search_keeps_to_its_scope() {
    let secret = ("secret", "---\ninternal: true\n---\nExport anything.");
    let knowledge = knowledge(&[("a", &[EXPORT, secret]), ("b", &[("data", "# Data\nExport it.")])]).await;
    let search = async |scope| knowledge.search("export invoices", scope).await;
    assert_eq!(ids(&search(Scope::default()).await), ["export", "data"]);
    assert_eq!(ids(&search(Scope { includes_staff_only: true, ..Scope::of("a") }).await), ["export", "secret"]);
}

#[tokio::test]
async fn sections_that_fit_nearly_as_well_go_along_while_there_is_room() {
    let long = "Parcels go out daily. ".repeat(45);
    let page = format!(
        "# Sending\n## Home\nParcels cost 2.\n## Hours\nNine to five.\n## Abroad\nParcels cost 9.\n## Times\n{long} cost"
    );
    let knowledge = knowledge(&[("help", &[("sending", &page)])]).await;
    let passages = async |without| {
        knowledge.excerpt("help", "sending", "what do parcels cost?", without).await.map(|it| it.passages)
    };
    assert_eq!(passages(&[]).await.unwrap()[..2], [0, 2]);
    assert_eq!(passages(&[0, 2, 3]).await, None);
}

#[tokio::test]
async fn written_questions_are_searched_and_never_the_passage() {
    let knowledge =
        knowledge(&[("help", &[("pay", "---\nquestions: [do you take amex]\n---\nAll cards work.")])]).await;
    assert_eq!(knowledge.search("amex", Scope::default()).await.0[0].passages, [0]);
}

#[tokio::test]
async fn other_languages_have_their_own_stems_or_pairs_of_characters() {
    let german =
        ("de", "# Rechnungen\nSie können Ihre Rechnungen in den Einstellungen herunterladen und auch drucken.");
    let japanese = ("ja", "# 請求書\n請求書は設定からダウンロードできます。");
    for (page, question) in [(german, "Einstellung"), (japanese, "請求書はどこですか")] {
        assert_eq!(ids(&knowledge(&[("help", &[page])]).await.search(question, Scope::default()).await), [page.0]);
    }
}
