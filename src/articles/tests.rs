use proptest::{
    collection::vec,
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};

use super::{
    Format::{Html, Markdown, Mdx, Text},
    *,
};

const FORMATS: [Format; 4] = [Markdown, Mdx, Html, Text];

fn try_read(content: &str, format: Format) -> Result<Article, Skip> {
    Article::read(content, format, &Location { id: "billing/pay-by-card", site: None })
}

fn read(content: &str, format: Format) -> Article {
    try_read(content, format).unwrap()
}

fn texts(article: &Article) -> Vec<&str> {
    article.passages.iter().map(|passage| passage.text.as_str()).collect()
}

fn whole(content: &str, format: Format) -> String {
    texts(&read(content, format)).join("\n\n")
}

fn filler(sentences: usize) -> String {
    "This sentence only takes up room. ".repeat(sentences)
}

#[test]
fn a_written_answer_is_sent_as_it_stands_but_for_its_comments() {
    let article =
        read("# Pay\n\n> how do I pay\n> card?\n\nOpen **Billing**.<!-- secret -->\n\n## Also\n* cash", Markdown);
    assert_eq!(article.questions, ["how do I pay", "card?"]);
    assert_eq!(article.reply(&[0]), "Open **Billing**.\n\n## Also\n* cash");
    assert_eq!(read("> card?\n\nYes.", Markdown).title, "pay by card");
}

#[test]
fn a_long_file_that_opens_with_a_quotation_is_a_page() {
    let article = read(&format!("# Pay\n> card?\n\n{}", filler(100)), Markdown);
    assert_eq!((article.is_written_answer, &article.questions[..]), (false, &["card?".to_owned()][..]));
    assert!(article.passages.len() > 2);
}

#[test]
fn with_front_matter_the_questions_come_from_there_and_quotes_are_text() {
    let yaml =
        "---\ntitle: \"Pay: by card\"\nurl: https://help.example/pay\nquestions:\n  - can I pay?\ntags: [x]\n---\n";
    let toml =
        "+++\ntitle = 'Pay: by card'\nurl = 'https://help.example/pay'\n[extra]\nquestions = ['can I pay?']\n+++\n";
    for front_matter in [yaml, toml, &format!("\n{}", yaml.replace('\n', "\r\n"))] {
        let article = read(&format!("{front_matter}# Pay: by card\n\n> Cards only.\n\nOpen **Billing**."), Markdown);
        assert_eq!(article.questions, ["can I pay?"]);
        assert_eq!(article.reply(&[0]), "Pay: by card\n\nCards only.\n\nOpen Billing.\n\nhttps://help.example/pay");
    }
}

#[test]
fn drafts_are_skipped_and_staff_pages_marked_in_every_format() {
    for format in FORMATS {
        let with = |field: &str| try_read(&format!("---\ntitle: T\n{field}\n---\nText."), format);
        for field in ["draft: true", "Draft: 'yes'", "published: false", "status: Draft"] {
            assert_eq!(with(field), Err(Skip::Draft), "{field}");
        }
        for field in
            ["staff_only: true", "staff-only: yes", "internal: true", "audience: [agents]", "visibility: Staff only"]
        {
            assert!(with(field).unwrap().is_staff_only, "{field}");
        }
        for field in ["draft: false", "internal: no", "audience: [staff, customers]"] {
            assert!(!with(field).unwrap().is_staff_only, "{field}");
        }
    }
    assert!(read("<meta name='audience' content='staff'><p>Text.", Html).is_staff_only);
}

#[test]
fn front_matter_that_cannot_be_read_keeps_the_page_out() {
    for (content, cause) in [
        ("---\ndraft: true\ntitle: Pay: now\n---\nText.", "line 3 of its front matter"),
        ("---\ndraft: true\nText.", "no closing `---`"),
        ("---\ndraft\n---\nText.", "`name: value`"),
        ("+++\ndraft = \n+++\nText.", "not TOML"),
        ("---\ntitle: T\n---\n<!-- later -->", "no answer"),
    ] {
        let error = try_read(content, Markdown).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn no_kind_of_comment_is_kept() {
    for comment in [
        "<!-- secret -->",
        "<!-- secret\n\nsecret\n```\nsecret --> <!-- secret -->",
        "\n\n    <!-- secret -->\n\n",
        "{/* secret\n\nsecret */}",
        "{% comment %}secret{% endcomment %}",
        "{{/* secret */}}",
        "\n[//]: # (secret)\n",
        "<span class=\"internal\">secret</span>",
        "\n\n<div hidden>\n\nsecret\n\n</div>\n\n",
        "\n<StaffOnly>\n  secret\n\n  - secret\n</StaffOnly>\n",
        "<script>secret</script>",
        "<staff-only>secret</staff-only> <del>secret</del> ~~secret~~ {#- secret -#}",
        "<span className=\"internal\">secret</span> <span style={{display: \"none\"}}>secret</span>",
        "<StaffOnly>\n\nsecret\n\n</StaffOnly>",
        "<!-- staff only -->\n\nsecret\n\n<!-- /staff only -->",
        "\n:::internal\nsecret\n:::\n",
        "\n!!! staff-only\n    secret\n\n    secret\n\nSo.",
        "{{< internal >}}secret{{< /internal >}} {% if site.internal %}secret{% endif %}",
        "\n\nsecret\n{: .internal}\n\n",
        "\n\n<p class=MsoCommentText>secret</p>\n\n",
    ] {
        for format in [Markdown, Mdx] {
            let text = whole(&format!("# T\n\nBefore. {comment} After.\n\n<!-- secret, and never closed"), format);
            assert!(
                !text.contains("secret") && text.contains("Before.") && text.contains("After."),
                "{comment}: {text}"
            );
        }
    }
    assert_eq!(
        whole("# T\nWrite `<!-- x -->` there.\n```\n<!-- y -->\n```", Markdown),
        "Write <!-- x --> there.\n\n<!-- y -->"
    );
}

#[test]
fn of_mdx_only_the_prose_is_kept() {
    let page = "---\ntitle: Install\n---\nimport Tabs from '@theme/Tabs';\nimport {\n  A,\n} from \"b\"\n\n\
        export const meta = {\n  a: 1,\n\n  b: {c: 2},\n};\n\nimport your files first.{props.x}\n\n\
        <Tabs values={[{a: 1 > 0}]}>\n    <TabItem\n      label=\"Mac\">\n        1. Press <Kbd>F1</Kbd>.\n        2. Wait.\n    </TabItem>\n</Tabs>\n\n\
        <Video src=\"a\" />\n\n:::warning\nIt is **slow**.\n:::\n";
    assert_eq!(
        whole(page, Mdx),
        "import your files first.\n\nMac:\n\n1. Press F1.\n2. Wait.\n\nWarning:\n\nIt is slow."
    );
}

#[test]
fn of_a_web_page_only_the_article_is_kept() {
    let article = "<h1>Pay</h1><div class='article-meta'>By noise</div><p>Open <a href='/bill'>Billing</a>.<!-- noise -->\
        <ol start=1><li>Pick<ul><li>a card</ul><li><p>Press <button>Pay</button></ol>\
        <table><tr><th>Plan<th>Price<tr><td>Solo<td>$5</table><h2>Related articles</h2><ul><li><a href=a>noise</a></ul>\
        <p>Was this article helpful?</p><button>noise</button>";
    let head = "<title>Pay | Noise Inc</title><link rel=canonical href='https://help.example/pay'><style>noise</style>";
    for page in [
        format!(
            "{head}<header><h1>Noise Inc</h1></header><nav>noise</nav><main>{article}</main><footer>noise</footer>"
        ),
        format!("{head}<p>noise<article>{article}</article><aside>noise</aside>"),
        format!(
            "{head}<form><div id=top-nav>noise</div><div><a href=/>noise</a> › <a href=b>noise</a></div>{article}</form>"
        ),
    ] {
        assert_eq!(
            read(&page, Html).reply(&[0]),
            "Pay\n\nOpen Billing (https://help.example/bill).\n\n1. Pick\n   - a card\n2. Press Pay\n\n\
             - Plan: Solo; Price: $5\n\nhttps://help.example/pay"
        );
    }
}

#[test]
fn a_table_of_contents_goes_and_a_list_of_downloads_stays() {
    let page = "# T\n\n[Home](/) > [Apps](/apps)\n\n- [Get it](#get)\n\n## Get it\nDownload it:\n\n\
        - [Mac](https://a.example/m)\n- [Linux](https://a.example/l)\n\n[← Back](/)";
    assert_eq!(
        whole(page, Markdown),
        "Get it\nDownload it:\n\n- Mac (https://a.example/m)\n- Linux (https://a.example/l)"
    );
}

#[test]
fn a_text_file_has_a_title_headings_and_steps() {
    let article = read(&format!("Paying\n\n{}\n\nBy card\n-------\n1) Open *it*\n   now\n2) Pay", filler(32)), Text);
    assert_eq!((&*article.title, texts(&article)[1]), ("Paying", "By card\n1) Open *it*\n   now\n2) Pay"));
    assert_eq!(read("We take cards.", Text).reply(&[0]), "pay by card\n\nWe take cards.");
}

#[test]
fn a_link_is_the_page_s_own_or_its_place_on_the_site() {
    let site = Url::parse("https://help.example/docs/").unwrap();
    let link = |id: &str, field: &str, site| {
        Article::read(&format!("---\n{field}\n---\nText."), Markdown, &Location { id, site }).unwrap().url
    };
    assert_eq!(link("a b/c?d", "", Some(&site)).unwrap(), "https://help.example/docs/a%20b/c%3Fd");
    assert_eq!(link("pay/index", "", Some(&site)).unwrap(), "https://help.example/docs/pay");
    assert_eq!(link("a", "permalink: /faq/", Some(&site)).unwrap(), "https://help.example/faq/");
    assert_eq!(link("a", "url: 'javascript:alert(1)'", None), None);
}

#[test]
fn steps_stay_together_with_what_introduces_and_interrupts_them() {
    let steps = format!("To pay:\n\n1. {}\n\nA note.\n\n2. {}\n3. Last.", filler(18).trim(), filler(18).trim());
    let article = read(&format!("# T\n## How\n{}\n\n{steps}\n\nAfterwards.\n## Other\nText.", filler(20)), Markdown);
    assert_eq!(texts(&article)[1..], [&format!("How\n{steps}"), "How\nAfterwards.", "Other\nText."]);

    let headed = read("# T\n## Step 1: Open\nOpen it.\n## Step 2: Pay\nPay it.\n## 3. Why?\nBecause.", Markdown);
    assert_eq!(texts(&headed), ["Step 1: Open\n\nOpen it.\n\nStep 2: Pay\n\nPay it.\n\n3. Why?\nBecause."]);
}

#[test]
fn too_many_steps_are_cut_between_two() {
    let steps: Vec<String> = (1..=20).map(|number| format!("{number}. {}", filler(5).trim())).collect();
    let article = read(&format!("# T\n{}", steps.join("\n")), Markdown);
    assert_eq!((article.passages.len(), texts(&article).join("\n")), (4, steps.join("\n")));
}

#[test]
fn an_imported_page_reads_as_the_page_itself_does() {
    let html = "<h1>A *b*</h1><p>Use &lt;!-- x --&gt;, {/* y */}, a_b_c, [z](w) &amp;amp; <br># one line.</p><h2>C#</h2>\
        <ol><li>One<ul><li>inner</ul><li>Two<br>lines</ol><pre>```\n  &lt;b&gt;</pre>";
    let page = WebPage::read(html, &Url::parse("https://help.example/").unwrap());
    let imported = read(&format!("---\ntitle: '{}'\n---\n{}", page.title.unwrap(), page.markdown), Markdown);
    assert_eq!(imported, read(html, Html));
}

#[test]
fn a_page_that_opens_with_a_callout_or_has_a_hidden_part_is_no_written_answer() {
    assert_eq!(
        whole("# T\n> [!WARNING]\n> It is final.\n\nOpen **it**.", Markdown),
        "WARNING:\n\nIt is final.\n\nOpen it."
    );
    assert_eq!(whole("# T\n> how?\n\nOpen it. <StaffOnly>secret</StaffOnly>", Markdown), "Open it.");
    let long = format!("# T\n{}\n{}", "> how?\n".repeat(5), filler(100));
    assert_eq!(read(&long, Markdown).reply(&[0]), filler(100).trim());
}

#[test]
fn front_matter_is_found_in_every_form() {
    for front_matter in [
        "<!-- lint: off -->\n---\ndraft: true\n---",
        "{\n  \"title\": \"T\", \"draft\": true\n}",
        "Title: T\nStatus: draft",
        "---\nmenu: {a: [b, {c: d}]}\nx: &x [1]\ny: *x\nparams:\n  draft: true\n---",
    ] {
        assert_eq!(try_read(&format!("{front_matter}\n\nText."), Markdown), Err(Skip::Draft), "{front_matter}");
    }
    assert_eq!(
        whole(&format!("---\na:\n{}x\nmenu:\n  draft: true\n---\nText.", "- ".repeat(20_000)), Markdown),
        "Text."
    );
}

#[test]
fn what_only_looks_like_markup_or_navigation_stays() {
    for (page, text) in [
        (
            "Go to <Your Company>.example as <your name>, and set <title>. Done.",
            "Go to <Your Company>.example as <your name>, and set <title>. Done.",
        ),
        (
            "## Get it\n- [A](https://a.example/)\n- [B](https://b.example/)",
            "Get it\n- A (https://a.example/)\n- B (https://b.example/)",
        ),
        ("[Back up your data](/b)\n## Contents\n- Cable", "Back up your data\n\nContents\n- Cable"),
        ("<div role=tabpanel hidden>On Linux.</div>", "On Linux."),
        ("<table><tr><td>Export<td><td><img alt=Yes></table>", "- Export; –; Yes"),
        ("{% highlight html %}\n<script>x</script>\n{% endhighlight %}", "<script>x</script>"),
    ] {
        assert_eq!(whole(&format!("# T\n{page}"), Markdown), text);
    }
}

#[test]
fn steps_keep_their_numbers_whatever_is_in_them() {
    for (page, text) in [
        ("1.\u{a0}A\n2.\u{a0}B", "1. A\n2. B"),
        ("<ol><li><h3>Open</h3>It.<li><img src=a><li><table><tr><td>x</table></ol>", "1. Open\n   It.\n2. \n3. - x"),
        ("1. A\n\n   :::tip\n   B\n   :::\n1. C", "1. A\n   Tip:\n   B\n2. C"),
        (
            "<Steps>\n  <Step title=\"Open\">A</Step>\n  <Step title=\"Pay\">B</Step>\n</Steps>",
            "Step 1: Open\n\nA\n\nStep 2: Pay\n\nB",
        ),
    ] {
        assert_eq!(texts(&read(&format!("# T\n{page}"), Mdx)), [text]);
    }
}

const FRAGMENTS: &str = "\n|\n\n|# |## Step 2|1. |2. |- |> |    |```|`|---\n|a: b\n|<!--|-->|{/*|*/}|{|}|<Tab title=\"a?\">|</Tab>|\
    <div>|</div>|<ul><li>|<table><tr><td>|<h1>|<pre>|<a href=#>|<nav>|:::|!!! |export const |é|語。|word |Sentence. |:\n";

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(16), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_file_gives_short_passages_or_a_reason(
        parts in vec((select(FRAGMENTS.split('|').collect::<Vec<_>>()), select(vec![1, 1, 1, 1, 600])), 0..25),
        format in select(FORMATS.to_vec()),
    ) {
        let content: String = parts.into_iter().map(|(fragment, times)| fragment.repeat(times)).collect();
        let pages = try_read(&content, format).into_iter().filter(|article| !article.is_written_answer);
        for passage in pages.flat_map(|page| page.passages) {
            prop_assert!((1..=1_700).contains(&passage.text.chars().count()), "{:?}", passage.text);
        }
    }
}
