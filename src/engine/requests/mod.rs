//! A request from its start to its end: where it goes, and what follows when its owner reports.

pub mod outcome;
pub mod returns;
pub mod routing;
