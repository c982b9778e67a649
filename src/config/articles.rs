//! Help articles: Markdown files.

/// ```markdown
/// # Reset your password
///
/// > I can't remember my password
/// > How do I get a new one?
///
/// The answer, as the customer will read it.
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Article {
    /// The file's name without `.md`.
    pub id: String,
    pub title: String,
    /// Ways of asking for it: the quoted lines under the title. They are searched and never sent.
    pub questions: Vec<String>,
    pub body: String,
}

impl Article {
    pub fn parse(id: &str, markdown: &str) -> Article {
        let mut lines = markdown.lines().skip_while(|line| line.trim().is_empty()).peekable();
        let heading = lines.next_if(|line| line.starts_with('#'));
        let title =
            heading.map_or_else(|| id.replace(['-', '_'], " "), |line| line.trim_matches(['#', ' ']).to_owned());
        let mut questions = Vec::new();
        while let Some(line) = lines.next_if(|line| line.trim().is_empty() || line.starts_with('>')) {
            questions.extend(Some(line.trim_start_matches('>').trim().to_owned()).filter(|text| !text.is_empty()));
        }
        Article { id: id.to_owned(), title, questions, body: lines.collect::<Vec<_>>().join("\n").trim().to_owned() }
    }
}
