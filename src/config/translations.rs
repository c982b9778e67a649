//! Finds the texts for customers that lack one of the desk's languages.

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
        for (name, routine) in &self.routines {
            collect(&format!("routines.{name}.steps"), &routine.steps, &mut texts);
        }
        for (name, tool) in &self.tools {
            for (key, text) in [("confirm", &tool.confirm), ("report", &tool.report)] {
                texts.extend(text.as_ref().map(|text| (format!("tools.{name}.{key}"), text.languages())));
            }
        }
        if let Some(sign_in) = &self.sign_in {
            let codes = sign_in.ways.iter().filter_map(|way| way.code.as_ref());
            texts.push(("sign_in.ask".to_owned(), sign_in.ask.languages()));
            texts.extend(codes.map(|code| ("sign_in.ways.code.ask".to_owned(), code.ask.languages())));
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
        texts.extend(step.texts().into_iter().map(|text| (path.clone(), text.languages())));
        for (key, steps) in step.blocks() {
            collect(&format!("{path}.{key}"), steps, texts);
        }
    }
}
