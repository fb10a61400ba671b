use super::*;
use crate::kernels::Precision;
use crate::testing::assert_says;

fn prompt(ids: &[TokenId]) -> Prefix {
    Prefix { ids: ids.into(), ..Prefix::default() }
}

fn branch(tree: &mut Tree, from: NodeId, ids: &[TokenId]) -> NodeId {
    ids.iter().fold(from, |node, &token| tree.add(node, Edge { how: ChosenBy::Hand, ..Edge::given(token) }).unwrap())
}

/// Lists the tree as an indented outline, with one row for each chain of nodes without a fork. Returns each row's
/// nesting level and its tokens.
fn rows(tree: &Tree) -> Vec<(usize, Vec<TokenId>)> {
    let rows = tree.outline();
    let level = |row: &Segment| std::iter::successors(row.parent, |&parent| rows[parent].parent).count();
    rows.iter().map(|row| (level(row), tree.tokens(&tree.segment_nodes(row)))).collect()
}

#[test]
fn unbranched_stretches_are_single_rows_and_a_visit_unfolds() -> Result<()> {
    let mut tree = Tree::default();
    let end = tree.add_prompt(&prompt(&[1, 2]))?;
    let fork = branch(&mut tree, end, &[3, 4]);
    branch(&mut tree, fork, &[5, 6]);
    let leaf = branch(&mut tree, fork, &[7]);
    assert_eq!(rows(&tree), [(0, vec![1, 2]), (1, vec![3, 4]), (2, vec![5, 6]), (2, vec![7])]);
    tree[fork].folded = true;
    tree.visit(leaf);
    assert_eq!((tree[fork].folded, tree.end(end)), (false, leaf));
    Ok(())
}

#[test]
fn a_root_is_a_prompt_and_its_arithmetic() -> Result<()> {
    let mut tree = Tree::default();
    let end = tree.add_prompt(&prompt(&[1, 2]))?;
    assert_eq!(tree.add_prompt(&prompt(&[1, 2]).under(Arithmetic { server_seed: 5, ..Arithmetic::default() }))?, end);
    assert_ne!(tree.add_prompt(&prompt(&[1]))?, tree[end].parent().unwrap());
    let leaf = branch(&mut tree, end, &[3]);
    let bf16 = Arithmetic { precision: Precision::Bf16, ..Arithmetic::default() };
    let copy = tree.copy_under(leaf, bf16)?;
    assert_eq!((tree.prefix(copy), tree.roots().count()), (prompt(&[1, 2]).then(&[3]).under(bf16), 3));
    Ok(())
}

#[test]
fn a_deleted_branch_comes_back_in_place_of_newer_growth() -> Result<()> {
    let mut tree = Tree::default();
    let end = tree.add_prompt(&prompt(&[1]))?;
    let first = branch(&mut tree, end, &[2]);
    branch(&mut tree, first, &[3]);
    let whole = rows(&tree);
    for (node, left) in [(first, 2), (end, 0)] {
        tree.take_changes();
        tree.delete(node);
        let deletion = tree.take_changes();
        assert_eq!(tree.len(), left);
        let again = tree.add_prompt(&prompt(&[1]))?;
        branch(&mut tree, again, &[2, 4]);
        tree.revert(deletion);
        assert_eq!((rows(&tree), tree.len()), (whole.clone(), 4));
    }
    Ok(())
}

#[test]
fn depth_and_size_have_limits() -> Result<()> {
    let mut tree = Tree::default();
    let end = tree.add_prompt(&prompt(&[0; limits::DEPTH]))?;
    assert_says(tree.add(end, Edge::given(1)), "over the limit of 16,385 tokens");
    assert_says(
        (1..9).try_for_each(|id| tree.add_prompt(&prompt(&vec![id; limits::DEPTH])).map(drop)),
        "100,000 nodes",
    );
    Ok(())
}
