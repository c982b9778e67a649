//! Steps that several procedures share. Each `run` gets a copy of them when the desk is loaded.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use super::{
    Settings, Step,
    faults::{Faults, keys},
};

/// Routines that run each other twice over would otherwise multiply without end.
const MOST_RUNS: usize = 200;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Routine {
    pub steps: Vec<Step>,
}

struct Linker<'a> {
    routines: &'a BTreeMap<String, Routine>,
    faults: &'a mut Faults,
    /// The routines around the present step, outermost first.
    running: Vec<String>,
    used: BTreeSet<String>,
    /// How many the present procedure has had.
    runs: usize,
}

pub(super) fn link(settings: &mut Settings, faults: &mut Faults) {
    let routines = &settings.routines;
    let mut linker = Linker { routines, faults, running: Vec::new(), used: BTreeSet::new(), runs: 0 };
    for (name, procedure) in &mut settings.procedures {
        let path = format!("procedures.{name}.steps");
        linker.runs = 0;
        linker.block(&path, &mut procedure.steps);
        let limit = format!("a procedure can have {MOST_RUNS} `run` steps, those of its routines included");
        linker.faults.require(linker.runs <= MOST_RUNS, path, &limit);
    }
    for name in routines.keys() {
        linker.faults.require(linker.used.contains(name), format!("routines.{name}"), "no procedure runs it");
    }
}

impl Linker<'_> {
    fn block(&mut self, path: &str, steps: &mut [Step]) {
        for (index, step) in steps.iter_mut().enumerate() {
            let path = format!("{path}.{index}");
            if let Step::Run { routine, steps } = step {
                *steps = self.steps_of(&path, routine);
            }
            for (key, steps) in step.blocks_mut() {
                self.block(&format!("{path}.{key}"), steps);
            }
        }
    }

    fn steps_of(&mut self, path: &str, name: &String) -> Vec<Step> {
        self.faults.known(path, "routine", name, keys(self.routines));
        self.used.insert(name.clone());
        self.runs += 1;
        let is_running = self.running.contains(name);
        self.faults.require(!is_running, path, &format!("`{name}` would run itself; repeat steps with `for_each`"));
        let Some(routine) = self.routines.get(name).filter(|_| !is_running && self.runs <= MOST_RUNS) else {
            return Vec::new();
        };
        let mut steps = routine.steps.clone();
        self.running.push(name.clone());
        self.block(&format!("routines.{name}.steps"), &mut steps);
        self.running.pop();
        steps
    }
}
