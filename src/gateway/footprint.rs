//! Which tools are listed, so that they leave room in a model's context. The rest stay callable.

use std::cmp::Reverse;
use std::sync::Arc;

use super::fixed::Fixed;
use super::tool::Tool;

const MAX_TOOLS: usize = 100;
const MAX_BYTES: usize = 48_000;
/// Of the folded targets' names, in the note that says so.
const NAMES_BYTES: usize = 300;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Listed {
    /// All of one target's, or as many targets' as fit in 100 tools and 48 KB
    #[default]
    Auto,
    /// Every target's
    All,
    /// None: find_methods, query and call reach them
    Compact,
}

/// One target's typed tools.
pub struct Group {
    pub target: String,
    pub tools: Vec<Arc<Tool>>,
}

impl Listed {
    /// `is_alone` is for a set-up with one target. Also gives the names of the targets that were folded.
    pub fn choose(
        self,
        mut fixed: Vec<Arc<Tool>>,
        jobs: Vec<Arc<Tool>>,
        groups: Vec<Group>,
        is_alone: bool,
    ) -> (Vec<Arc<Tool>>, Vec<String>) {
        let size = |tools: &[Arc<Tool>]| tools.iter().map(|it| it.size()).sum::<usize>();
        let mut is_folded = vec![self == Self::Compact; groups.len()];
        fixed.extend(jobs.into_iter().filter(|_| self != Self::Compact));
        if self == Self::Auto && !is_alone {
            let mut sizes = Vec::from_iter(
                groups
                    .iter()
                    .map(|it| (size(&it.tools), it.tools.len()))
                    .enumerate(),
            );
            let mut bytes = size(&fixed) + sizes.iter().map(|it| it.1.0).sum::<usize>();
            let mut count = fixed.len() + sizes.iter().map(|it| it.1.1).sum::<usize>();
            // Of two alike, the one that the operator listed later goes first.
            sizes.sort_by_key(|it| Reverse((it.1, it.0)));
            for (turn, (at, (own_bytes, own_count))) in sizes.into_iter().enumerate() {
                let note = if turn == 0 { 0 } else { 2 * NAMES_BYTES };
                if bytes + note <= MAX_BYTES && count <= MAX_TOOLS {
                    break;
                }
                (is_folded[at], bytes, count) = (true, bytes - own_bytes, count - own_count);
            }
        }
        let (folded, kept): (Vec<_>, Vec<_>) =
            groups.into_iter().zip(is_folded).partition(|it| it.1);
        let folded = Vec::from_iter(folded.into_iter().map(|it| it.0.target));
        if let Some(search) = fixed
            .iter_mut()
            .find(|it| it.name == Fixed::FindMethods.name())
            .filter(|_| !folded.is_empty())
        {
            Arc::make_mut(search).description += &format!(
                " To save room, these have no tools of their own: {}.",
                in_short(&folded)
            );
        }
        fixed.extend(kept.into_iter().flat_map(|it| it.0.tools));
        (fixed, folded)
    }
}

pub fn in_short(names: &[String]) -> String {
    let mut used = 0;
    let shown = names.iter().take_while(|it| {
        used += it.len() + 2;
        used <= NAMES_BYTES
    });
    let shown = Vec::from_iter(shown.map(String::as_str));
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
