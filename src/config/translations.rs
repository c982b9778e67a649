//! Finds the texts of procedures that lack one of the desk's languages.

use std::collections::BTreeSet;

use super::{Settings, Step};

/// Each text's place in the desk, and its languages.
type Texts<'a> = Vec<(String, Vec<&'a str>)>;

impl Settings {
    /// One line for each text. The desk's languages are those of any of its texts or notices. A lone text is taken
    /// to be English.
    pub fn missing_translations(&self) -> Vec<String> {
        let mut texts = Texts::new();
        for (name, procedure) in &self.procedures {
            texts.extend(procedure.title.as_ref().map(|title| (format!("procedures.{name}.title"), title.languages())));
            collect(&format!("procedures.{name}.steps"), &procedure.steps, &mut texts);
        }
        let used = texts.iter().flat_map(|(_, languages)| languages.iter().copied()).chain(self.notices.languages());
        let wanted: BTreeSet<&str> = used.filter(|language| *language != "default").collect();
        let lines = texts.iter().filter_map(|(path, languages)| {
            let has = |language: &&str| languages.contains(language) || (languages.is_empty() && *language == "en");
            let missing: Vec<&str> = wanted.iter().copied().filter(|language| !has(language)).collect();
            (!missing.is_empty()).then(|| format!("{path}: {}", missing.join(", ")))
        });
        lines.collect()
    }
}

fn collect<'a>(path: &str, steps: &'a [Step], texts: &mut Texts<'a>) {
    for (index, step) in steps.iter().enumerate() {
        let path = format!("{path}.{index}");
        let text = match step {
            Step::Ask { question: text, .. } | Step::Confirm { question: text, .. } | Step::Reply(text) => Some(text),
            Step::Finish(ending) => ending.reply.as_ref(),
            _ => None,
        };
        texts.extend(text.map(|text| (path.clone(), text.languages())));
        for (key, steps) in step.blocks() {
            collect(&format!("{path}.{key}"), steps, texts);
        }
    }
}
