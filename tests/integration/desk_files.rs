//! `baton check` on a desk of several files, with routines, choices and a sign-in.

use crate::harness::{Site, has};

const FILES: [(&str, &str); 4] = [
    (
        "baton.toml",
        r#"include = ["tools.toml", "work"]
encoder.enabled = false
details.email.type = "email"
[specialists.shop]
description = "Orders."
tools = ["orders"]
[sign_in]
ask = "Your email address?"
ways = [{ for = "email", call = "find", with.email = "{{ email }}", id = "result.id" }]
"#,
    ),
    (
        "tools.toml",
        r#"tools.find = { description = "Find.", url = "http://127.0.0.1/f", parameters.properties.email = {} }
[tools.orders]
description = "Orders."
url = "http://127.0.0.1/o"
bind.id = "customer.id"
report = "You have {{ result | length }}."
"#,
    ),
    (
        "work/show.toml",
        r#"specialists.shop.procedures = ["show"]
[procedures.show]
description = "Show."
default = true
steps = [
  { run = "pick" },
  { for_each = "picked", as = "order", do = [{ reply = "{{ order.id }}" }] },
  { finish = "complete", reply = "Done." },
]
"#,
    ),
    (
        "work/shared.toml",
        r#"[routines.pick]
steps = [
  { call = "orders" },
  { choose = "Which?", from = "orders", as = "picked", many = true, label = "{{ option.id }}" },
]
"#,
    ),
];

fn site() -> Site {
    let site = Site::on_sqlite();
    std::fs::create_dir(site.path("work")).unwrap();
    FILES.iter().for_each(|(name, text)| site.write(name, text));
    site
}

#[tokio::test]
async fn included_files_are_read_however_they_are_saved() {
    let site = site();
    site.write("tools.toml", &format!("\u{feff}{}", FILES[1].1.replace('\n', "\r\n")));
    site.write("work/._show.toml", "not TOML");
    site.write("work/notes.txt", "not TOML");
    has(site.run(&["check"]).await.stdout, "baton.toml is valid");
}

#[tokio::test]
async fn a_fault_is_named_with_its_own_file_and_line() {
    for (place, right, wrong, message) in [
        ("baton.toml:1", "\"work\"", "\"wrok\"", "cannot read wrok"),
        ("baton.toml:6", "[\"orders\"]", "[\"orders\", \"find\"]", "`find` is for signing in"),
        ("baton.toml:9", "{{ email }}", "{{ emial }}", "Did you mean `email`?"),
        ("tools.toml:1", "tools.find", "include = []\ntools.find", "only the desk's main file"),
        ("tools.toml:1", "tools.find", "encoder.enabled = true\ntools.find", "is already set, at baton.toml:2"),
        ("tools.toml:5", "bind.id", "oauth = 'crm'\nbind.id", "no OAuth client named `crm`"),
        ("tools.toml:6", "result |", "reslt |", "Did you mean `result`?"),
        ("tools.toml:6", "report", "reprot", "Did you mean `report`?"),
        ("work/show.toml:6", "\"pick\"", "\"pik\"", "Did you mean `pick`?"),
        ("work/show.toml:7", ", as = \"order\"", "", "`for_each` needs `as`"),
        ("work/show.toml:8", "Done.", "{{ order.id }}", "no value named `order`"),
        ("work/shared.toml:3", "{ call = \"orders\" }", "{ run = \"pick\" }", "would run itself"),
        ("work/shared.toml:3", "\"orders\" }", "\"orders\", if_no = [] }", "needs a `confirm`"),
        ("work/shared.toml:4", "option.id", "opton.id", "Did you mean `option`?"),
    ] {
        let site = site();
        let (name, text) = FILES.into_iter().find(|(name, _)| place.starts_with(name)).unwrap();
        site.write(name, &text.replacen(right, wrong, 1));
        let ran = site.run(&["check"]).await;
        let is_named = ran.stderr.lines().any(|line| line.contains(&format!("{place}: ")) && line.contains(message));
        assert!(!ran.ok && is_named, "no {place}: {message} in {}", ran.stderr);
    }
}
