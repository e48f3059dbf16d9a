//! Which shapes have a value at all. `record { T }`, where `T` is that record, has none.

/// One flag for each node, in time linear in the arena. Each comes as its children, and how many of those
/// must be inhabited.
pub fn find(nodes: impl ExactSizeIterator<Item = (Vec<usize>, usize)>) -> Vec<bool> {
    let mut parents = vec![Vec::new(); nodes.len()];
    let mut missing = Vec::with_capacity(nodes.len());
    for (index, (children, needed)) in nodes.enumerate() {
        missing.push(needed);
        for child in children {
            parents[child].push(index);
        }
    }

    let mut ready: Vec<usize> = (0..missing.len()).filter(|&at| missing[at] == 0).collect();
    while let Some(child) = ready.pop() {
        for &parent in &parents[child] {
            if missing[parent] == 1 {
                ready.push(parent);
            }
            missing[parent] = missing[parent].saturating_sub(1);
        }
    }
    missing.into_iter().map(|count| count == 0).collect()
}
