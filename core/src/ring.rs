//! A bounded history that counts what it discards.

use std::collections::VecDeque;

/// Items keep the number they got on arrival, so a reader can resume where it stopped.
#[derive(Clone, Debug)]
pub struct Ring<T> {
    items: VecDeque<T>,
    first: u64,
    bytes: usize,
}

pub trait Weighed {
    const MOST_ITEMS: usize;
    const MOST_BYTES: usize = 64_000_000;

    fn bytes(&self) -> usize {
        0
    }
}

impl<T: Weighed> Default for Ring<T> {
    fn default() -> Self {
        Self { items: VecDeque::new(), first: 0, bytes: 0 }
    }
}

impl<T: Weighed> Ring<T> {
    pub fn push(&mut self, item: T) -> u64 {
        self.bytes += item.bytes();
        self.items.push_back(item);
        self.trim();
        self.end() - 1
    }

    /// Stores a copy of another ring's item under the number that it has there.
    pub fn put(&mut self, number: u64, item: T) {
        if number > self.end() {
            self.restart_at(number);
        }
        if number == self.end() {
            self.push(item);
        } else {
            self.update(number, |slot| *slot = item);
        }
    }

    pub fn update<R>(&mut self, number: u64, change: impl FnOnce(&mut T) -> R) -> Option<R> {
        let item = self.items.get_mut(number.checked_sub(self.first)? as usize)?;
        self.bytes -= item.bytes();
        let result = change(item);
        self.bytes += item.bytes();
        self.trim();
        Some(result)
    }

    /// Forgets everything; the next item gets `number`.
    pub fn restart_at(&mut self, number: u64) {
        *self = Self { first: number, ..Self::default() };
    }

    fn trim(&mut self) {
        while self.items.len() > T::MOST_ITEMS || self.bytes > T::MOST_BYTES {
            self.bytes -= self.items.pop_front().map_or(0, |item| item.bytes());
            self.first += 1;
        }
    }

    pub fn get(&self, number: u64) -> Option<&T> {
        self.items.get(number.checked_sub(self.first)? as usize)
    }

    /// The number of the oldest item kept.
    pub fn first(&self) -> u64 {
        self.first
    }

    /// The number that the next item will get.
    pub fn end(&self) -> u64 {
        self.first + self.items.len() as u64
    }

    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &T> + ExactSizeIterator {
        self.items.iter()
    }

    /// The items from `number` on, with their numbers.
    pub fn since(&self, number: u64) -> impl DoubleEndedIterator<Item = (u64, &T)> {
        let start = number.clamp(self.first, self.end());
        let items = self.items.range((start - self.first) as usize..).enumerate();
        items.map(move |(offset, item)| (start + offset as u64, item))
    }

    pub fn last(&self, count: usize) -> impl DoubleEndedIterator<Item = &T> {
        self.items.range(self.items.len().saturating_sub(count)..)
    }
}
