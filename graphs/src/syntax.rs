//! Syntax trees.

use isakit_hir::Outline;

use crate::Picture;
use crate::picture::{LEAF, Layout, PAPER};

pub fn syntax_tree(root: &Outline) -> Picture {
    let mut picture = Picture::new(Layout::Tree);
    let mut pending = vec![(None, root)];
    while let Some((parent, outline)) = pending.pop() {
        // A statement's semicolon tells nothing that its place in a block does not.
        let outline = if let (";", [statement]) = (outline.label(), outline.children()) { statement } else { outline };
        let node = picture.node([outline.label()], if outline.children().is_empty() { LEAF } else { PAPER });
        if let Some(parent) = parent {
            picture.edge(parent, node, "");
        }
        pending.extend(outline.children().iter().rev().map(|child| (Some(node), child)));
    }
    picture
}
