//! Queues an event's webhooks in the commit that records it.

use super::draft::Draft;
use crate::domain::{Outgoing, parse_id};

impl Draft<'_> {
    pub(super) fn queue_webhooks(&mut self) {
        for (name, webhook) in &self.settings.webhooks {
            let wanted = self.records.events.iter().filter(|event| webhook.wants(event.body.name()));
            self.records.outgoing.extend(wanted.filter_map(|event| {
                let (_, number) = parse_id(&event.id)?;
                Some(Outgoing { endpoint: name.clone(), number, kind: event.body.name(), body: None })
            }));
        }
    }
}
