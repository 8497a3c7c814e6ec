//! Which values cannot share a register, coloured by the one that each was given.

use isakit_backend::Conflicts;

use crate::Picture;
use crate::picture::Layout;

/// Pale enough for dark text. With more registers than colours they repeat, and the names tell them apart.
const COLOURS: [&str; 12] = [
    "#8dd3c7", "#ffed8f", "#bebada", "#fb9a8f", "#9cc7e6", "#fdc482", "#b3de69", "#fccde5", "#d9d9d9", "#d3a8d4",
    "#ccebc5", "#e5c494",
];

/// Spilled values are dashed, and so are the copies that the allocator tried to save.
pub fn interference(functions: &[Conflicts]) -> Picture {
    let mut picture = Picture::new(Layout::Network);
    for function in functions {
        let first = picture.nodes.len();
        for value in &function.values {
            let owner = if functions.len() > 1 { format!("{} ", function.name) } else { String::new() };
            let mut lines = vec![format!("{owner}v{}: {}", value.number, value.register)];
            lines.extend(
                [(value.is_spilled, "spilled"), (value.is_reloaded, "reloaded")]
                    .iter()
                    .filter(|mark| mark.0)
                    .map(|mark| mark.1.to_owned()),
            );
            let node = picture.node(lines, COLOURS[value.colour % COLOURS.len()]);
            picture.nodes[node].is_dashed = value.is_spilled || value.is_reloaded;
        }
        for (pairs, is_dashed) in [(&function.conflicts, false), (&function.copies, true)] {
            pairs.iter().for_each(|&[a, b]| picture.edge(first + a, first + b, "").is_dashed = is_dashed);
        }
    }
    picture
}
