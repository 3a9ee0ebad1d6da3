//! The objects that records hold beyond the commits that they were taken on.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;

use super::objects;
use crate::base::BytePath;
use crate::git::{Item, Mode, Oid, Repo, Tree, TreeId};

/// A place in [`Graph::nodes`].
pub type NodeId = usize;

pub struct Node {
    pub item: Item,
    /// One of its names, by which git finds similar objects.
    pub name: BytePath,
    /// Known after [`Graph::measure`].
    pub size: u64,
    children: Vec<NodeId>,
}

pub struct Graph<'r> {
    repo: &'r Repo,
    /// What the user's history holds anyway.
    committed: HashSet<Oid>,
    ids: HashMap<Oid, NodeId>,
    pub nodes: Vec<Node>,
}

impl<'r> Graph<'r> {
    pub fn new(repo: &'r Repo) -> Self {
        Graph { repo, committed: HashSet::new(), ids: HashMap::new(), nodes: Vec::new() }
    }

    /// Leaves a commit's files out of whatever is added later.
    pub fn leave_out(&mut self, commit: Oid) {
        if !self.committed.insert(commit) || !self.repo.has(commit) {
            return;
        }
        let mut stack: Vec<Oid> = self.repo.tree_of(Some(commit)).ok().flatten().into_iter().collect();
        stack.retain(|root| self.committed.insert(*root));
        while let Some(tree) = stack.pop() {
            for item in self.entries(Some(tree)).values().filter(|item| self.committed.insert(item.oid)) {
                stack.extend(item.as_tree());
            }
        }
    }

    /// Adds a tree with everything below it.
    pub fn add(&mut self, tree: Oid) -> Option<NodeId> {
        let mut next = self.nodes.len();
        let root = self.node(Item::tree(tree), &BytePath::default());
        while let Some(node) = self.nodes.get(next) {
            let entries = self.entries(node.item.as_tree());
            self.nodes[next].children = entries.iter().filter_map(|(name, item)| self.node(*item, name)).collect();
            next += 1;
        }
        root
    }

    pub fn measure(&mut self) -> Result<()> {
        let sizes = objects::stored_sizes(self.repo, self.nodes.iter().map(|node| node.item.oid))?;
        self.nodes.iter_mut().zip(sizes).for_each(|(node, size)| node.size = size);
        Ok(())
    }

    /// Whether a record or the user's history holds an object.
    pub fn knows(&self, oid: Oid) -> bool {
        self.committed.contains(&oid) || self.ids.contains_key(&oid)
    }

    pub fn id_of(&self, oid: Oid) -> Option<NodeId> {
        self.ids.get(&oid).copied()
    }

    fn node(&mut self, item: Item, name: &BytePath) -> Option<NodeId> {
        if item.mode == Mode::Gitlink || self.committed.contains(&item.oid) {
            return None;
        }
        // Asking git about an object that a partial clone lacks would fetch it.
        self.id_of(item.oid).or_else(|| {
            self.repo.has(item.oid).then(|| {
                self.ids.insert(item.oid, self.nodes.len());
                self.nodes.push(Node { item, name: name.clone(), size: 0, children: Vec::new() });
                self.nodes.len() - 1
            })
        })
    }

    /// Damage in one record must not stop the upkeep of the others.
    fn entries(&self, tree: TreeId) -> Arc<Tree> {
        self.repo.tree(tree.filter(|tree| self.repo.has(*tree))).unwrap_or_default()
    }
}

/// A growing set of nodes, which counts what they share once.
pub struct Tally<'g> {
    nodes: &'g [Node],
    is_taken: Vec<bool>,
}

impl<'g> Tally<'g> {
    pub fn new(graph: &'g Graph<'_>) -> Self {
        Tally { nodes: &graph.nodes, is_taken: vec![false; graph.nodes.len()] }
    }

    /// Takes all below `root`, and returns the nodes that are new.
    pub fn take(&mut self, root: Option<NodeId>) -> Vec<NodeId> {
        self.take_within(root, u64::MAX).unwrap_or_default()
    }

    /// Like [`Tally::take`], but takes nothing if that would add more than `room` bytes.
    pub fn take_within(&mut self, root: Option<NodeId>, mut room: u64) -> Option<Vec<NodeId>> {
        let (mut stack, mut taken) = (Vec::from_iter(root), Vec::new());
        while let Some(id) = stack.pop() {
            if self.is_taken[id] {
                continue;
            }
            let Some(left) = room.checked_sub(self.nodes[id].size) else {
                taken.into_iter().for_each(|id: NodeId| self.is_taken[id] = false);
                return None;
            };
            (self.is_taken[id], room) = (true, left);
            taken.push(id);
            stack.extend(&self.nodes[id].children);
        }
        Some(taken)
    }

    pub fn has(&self, id: NodeId) -> bool {
        self.is_taken[id]
    }

    pub fn size_of(&self, ids: &[NodeId]) -> u64 {
        ids.iter().map(|id| self.nodes[*id].size).sum()
    }
}
