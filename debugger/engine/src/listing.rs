//! The instructions around an address, as memory holds them now.

use std::collections::BTreeMap;

use crate::{Line, View};

/// A listing starts no further back than this, in addresses.
const MAX_REACH: u64 = 4096;

pub struct Listed {
    pub address: u64,
    /// The symbol that is here.
    pub label: Option<String>,
    /// The source line, where that differs from the last instruction's.
    pub line: Option<Line>,
    pub text: String,
    /// What it jumps to, or that it is spill code.
    pub note: Option<String>,
    pub is_spill: bool,
}

impl View<'_> {
    /// The function that holds an address, with at least `margin` addresses on each side where there is code.
    pub fn listing(self, pc: u64, margin: u64) -> Vec<Listed> {
        let View { target, stepper } = self;
        let labels = target.symbols.all().iter().filter(|symbol| symbol.code.is_some());
        let labels: BTreeMap<_, _> = labels.map(|symbol| (symbol.address, &symbol.name)).collect();
        // Instructions may differ in length, so decoding must start where one is known to.
        let rows = target.lines.rows.iter().map(|row| row.addresses.start);
        let reachable = |start: &u64| (pc.saturating_sub(MAX_REACH)..=pc).contains(start);
        let label = labels.range(..=pc.saturating_sub(margin)).next_back().map(|label| *label.0).filter(reachable);
        let mut address = label.or_else(|| labels.keys().copied().chain(rows).filter(reachable).min()).unwrap_or(pc);
        let end = match target.extent(pc.saturating_add(margin)).or(target.extent(pc)) {
            Some(extent) => extent.end.min(pc.saturating_add(MAX_REACH)),
            None => pc.saturating_add(margin.max(64)),
        };
        let (mut listing, mut last_line) = (Vec::new(), None);
        while address < end
            && let Some(unit) = stepper.read(target.machine.code_memory, address, target.machine.code().unit)
        {
            // Data among the code must not swallow an instruction that is known to follow.
            let known = labels.range(address + 1..).next().map_or(u64::MAX, |label| *label.0);
            let known = if address < pc { known.min(pc) } else { known };
            let decoded =
                stepper.decode(address).filter(|it| it.flow.next > address && (it.flow.next <= known || address == pc));
            let spill = decoded
                .as_ref()
                .and_then(|it| it.is_spill_store.then_some("spill").or(it.is_spill_load.then_some("reload")));
            let callee = decoded.as_ref().and_then(|it| it.flow.target).and_then(|pc| target.symbolic(pc));
            let line = target.line_at(address);
            listing.push(Listed {
                address,
                label: labels.get(&address).map(|name| name.to_string()),
                line: line.filter(|_| std::mem::replace(&mut last_line, line) != line),
                text: decoded.as_ref().map_or_else(|| format!(".byte {unit:#x}"), |it| it.text.clone()),
                note: spill.map(str::to_owned).or(callee),
                is_spill: spill.is_some(),
            });
            address = decoded.map_or(address + 1, |it| it.flow.next);
        }
        listing
    }
}
