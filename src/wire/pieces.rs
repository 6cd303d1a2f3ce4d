//! This file describes a list by what it keeps of an earlier one, so that changing one row of many sends one row.

use std::{hash::Hash, sync::Arc};

use foldhash::HashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub enum Piece<T> {
    /// `count` items of the earlier list, from the index `from` on.
    Kept {
        from: usize,
        count: usize,
    },
    New(T),
}

/// Two items with the same `key` must be the same in every way.
pub fn pieces<T: Clone, K: Hash + Eq>(old: &[T], new: &[T], key: impl Fn(&T) -> K) -> Vec<Piece<T>> {
    let (mut pieces, mut places) = (Vec::new(), None);
    for item in new {
        if let Some(Piece::Kept { from, count }) = pieces.last_mut()
            && old.get(*from + *count).is_some_and(|next| key(next) == key(item))
        {
            *count += 1;
            continue;
        }
        let places: &HashMap<K, usize> = places.get_or_insert_with(|| old.iter().map(&key).zip(0..).collect());
        pieces.push(
            places.get(&key(item)).map_or_else(|| Piece::New(item.clone()), |&from| Piece::Kept { from, count: 1 }),
        );
    }
    pieces
}

/// Returns None if a piece lies outside the earlier list.
pub fn assemble<T: Clone>(old: &[T], pieces: Vec<Piece<T>>) -> Option<Vec<T>> {
    let mut new = Vec::new();
    for piece in pieces {
        match piece {
            Piece::Kept { from, count } => new.extend_from_slice(old.get(from..)?.get(..count)?),
            Piece::New(item) => new.push(item),
        }
    }
    Some(new)
}

pub fn if_changed<T: ?Sized>(old: Option<&Arc<T>>, new: &Arc<T>) -> Option<Arc<T>> {
    old.is_none_or(|old| !Arc::ptr_eq(old, new)).then(|| new.clone())
}
