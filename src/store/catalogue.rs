//! Finds memories and sessions without reading them all: by tag, and by the signs of a vector.
//!
//! Both tables are derived, but are written in the same transaction as the records, so they never lag.

use std::ops::{Bound, RangeInclusive};

use anyhow::Result;
use heed::{RoTxn, RwTxn};

use super::Store;
use crate::domain::{Id, Signs, Vector};

const ID_BYTES: usize = 16;
const SIGNED_BYTES: usize = ID_BYTES + size_of::<Signs>();
/// LMDB's keys are short.
const LONGEST_TAG: usize = 120;

/// One place in the catalogue. Those with the same tag are kept in order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Card {
    pub tag: String,
    pub order: i64,
}

impl Store {
    pub fn refile(&self, txn: &mut RwTxn, id: Id, old: &[Card], new: &[Card]) -> Result<()> {
        for card in old.iter().filter(|card| !new.contains(card)) {
            self.tables.cards.delete(txn, &key(&card.tag, card.order, id.as_bytes()))?;
        }
        for card in new.iter().filter(|card| !old.contains(card)) {
            self.tables.cards.put(txn, &key(&card.tag, card.order, id.as_bytes()), &())?;
        }
        Ok(())
    }

    /// The last `limit` under a tag, the last first.
    pub fn filed(&self, txn: &RoTxn, tag: &str, orders: RangeInclusive<i64>, limit: usize) -> Result<Vec<Id>> {
        let (first, last) = (key(tag, *orders.start(), &[]), key(tag, *orders.end(), &[u8::MAX; ID_BYTES]));
        let rows = self.tables.cards.rev_range(txn, &(Bound::Included(&*first), Bound::Included(&*last)))?;
        let id = |key: &[u8]| Id::from_bytes(&key[key.len().saturating_sub(ID_BYTES)..]).unwrap_or_default();
        rows.take(limit).map(|row| Ok(id(row?.0))).collect()
    }

    pub fn is_filed(&self, txn: &RoTxn, id: Id, card: &Card) -> Result<bool> {
        Ok(self.tables.cards.get(txn, &key(&card.tag, card.order, id.as_bytes()))?.is_some())
    }

    /// How many cards and how many vectors there are.
    pub fn catalogue_size(&self, txn: &RoTxn) -> Result<(usize, usize)> {
        let bytes = self.tables.signs.iter(txn)?.map(|row| Ok(row?.1.len())).sum::<Result<usize>>()?;
        Ok((self.tables.cards.len(txn)? as usize, bytes / SIGNED_BYTES))
    }

    pub fn clear_catalogue(&self, txn: &mut RwTxn) -> Result<()> {
        self.tables.cards.clear(txn)?;
        Ok(self.tables.signs.clear(txn)?)
    }

    /// Signs are packed into 1,024 rows by id, so that a scan reads memory in long runs and a change rewrites little.
    pub fn set_signs(&self, txn: &mut RwTxn, id: Id, vector: Option<&Vector>) -> Result<()> {
        let (id, row) = (id.as_bytes(), [id.as_bytes()[0], id.as_bytes()[1] >> 6]);
        let others = self.tables.signs.get(txn, &row)?.unwrap_or_default().chunks_exact(SIGNED_BYTES);
        let mut packed = others.filter(|entry| !entry.starts_with(id)).collect::<Vec<_>>().concat();
        packed.extend(vector.into_iter().flat_map(|vector| [id, &vector.signs()].concat()));
        Ok(self.tables.signs.put(txn, &row, &packed)?)
    }

    /// Those whose signs differ least from the vector's, in no order.
    pub fn alike(&self, txn: &RoTxn, vector: &Vector, limit: usize) -> Result<Vec<Id>> {
        let (signs, mut found) = (vector.signs(), Vec::with_capacity(4 * limit));
        let (mut farthest, mut distances) = (u32::MAX, Vec::new());
        for row in self.tables.signs.iter(txn)? {
            let (entries, _) = row?.1.as_chunks::<SIGNED_BYTES>();
            // So short a loop has many cache lines on their way at once, which the next one would wait for in turn.
            std::hint::black_box(entries.iter().fold(0, |any, entry| any | entry[SIGNED_BYTES - 1]));
            measure(&signs, entries, &mut distances);
            found.extend(distances.drain(..).zip(entries).filter(|(distance, _)| *distance <= farthest));
            if found.len() > 2 * limit {
                farthest = found.select_nth_unstable(limit).1.0;
                found.truncate(limit);
            }
        }
        if found.len() > limit {
            found.select_nth_unstable(limit);
        }
        Ok(found.into_iter().take(limit).filter_map(|(_, entry)| Id::from_bytes(&entry[..ID_BYTES])).collect())
    }
}

#[multiversion::multiversion(targets("x86_64+avx2+popcnt", "x86_64+popcnt"))]
fn measure(signs: &Signs, entries: &[[u8; SIGNED_BYTES]], distances: &mut Vec<u32>) {
    for entry in entries {
        let mut distance = 0;
        for (own, theirs) in signs.as_chunks::<8>().0.iter().zip(entry[ID_BYTES..].as_chunks::<8>().0) {
            distance += (u64::from_ne_bytes(*own) ^ u64::from_ne_bytes(*theirs)).count_ones();
        }
        distances.push(distance);
    }
}

fn key(tag: &str, order: i64, id: &[u8]) -> Vec<u8> {
    let unsigned = order.cast_unsigned() ^ (1 << 63);
    [&tag.as_bytes()[..tag.len().min(LONGEST_TAG)], &[0], &unsigned.to_be_bytes(), id].concat()
}
