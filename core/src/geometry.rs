//! Points and rectangles, in the device's logical pixels, from the top left of the screen.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Point {
    pub x: f32,
    pub y: f32,
}

impl Point {
    pub const fn new(x: f32, y: f32) -> Self {
        Self { x, y }
    }

    pub fn offset(self, dx: f32, dy: f32) -> Self {
        Self::new(self.x + dx, self.y + dy)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rect {
    pub x: f32,
    pub y: f32,
    pub width: f32,
    pub height: f32,
}

impl Rect {
    pub const fn new(x: f32, y: f32, width: f32, height: f32) -> Self {
        Self { x, y, width, height }
    }

    pub fn right(self) -> f32 {
        self.x + self.width
    }

    pub fn bottom(self) -> f32 {
        self.y + self.height
    }

    pub fn area(self) -> f32 {
        self.width * self.height
    }

    pub fn is_empty(self) -> bool {
        self.width <= 0.0 || self.height <= 0.0
    }

    /// The point at these shares of the width and height.
    pub fn at(self, across: f32, down: f32) -> Point {
        Point::new(self.x + self.width * across, self.y + self.height * down)
    }

    pub fn center(self) -> Point {
        self.at(0.5, 0.5)
    }

    pub fn contains(self, point: Point) -> bool {
        (self.x..self.right()).contains(&point.x) && (self.y..self.bottom()).contains(&point.y)
    }

    pub fn intersection(self, other: Self) -> Self {
        let (x, y) = (self.x.max(other.x), self.y.max(other.y));
        let width = self.right().min(other.right()) - x;
        let height = self.bottom().min(other.bottom()) - y;
        Self::new(x, y, width.max(0.0), height.max(0.0))
    }

    pub fn union(self, other: Self) -> Self {
        let (x, y) = (self.x.min(other.x), self.y.min(other.y));
        Self::new(x, y, self.right().max(other.right()) - x, self.bottom().max(other.bottom()) - y)
    }

    pub fn offset(self, dx: f32, dy: f32) -> Self {
        Self::new(self.x + dx, self.y + dy, self.width, self.height)
    }

    pub fn scale(self, across: f32, down: f32) -> Self {
        Self::new(self.x * across, self.y * down, self.width * across, self.height * down)
    }

    /// Points spread over the rectangle, nearest to the middle first.
    pub fn spread(self) -> impl Iterator<Item = Point> {
        const SHARES: [f32; 7] = [0.5, 0.35, 0.65, 0.2, 0.8, 0.04, 0.96];
        (0..SHARES.len()).flat_map(move |ring| {
            let edge = (0..=ring).map(move |i| (ring, i)).chain((0..ring).map(move |i| (i, ring)));
            edge.map(move |(across, down)| self.at(SHARES[across], SHARES[down]))
        })
    }
}

/// The way a finger travels, or the way a scroll looks for more content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::Display)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Direction {
    Up,
    Down,
    Left,
    Right,
}

impl Direction {
    /// A step of `length` this way.
    pub fn step(self, length: f32) -> Point {
        match self {
            Self::Up => Point::new(0.0, -length),
            Self::Down => Point::new(0.0, length),
            Self::Left => Point::new(-length, 0.0),
            Self::Right => Point::new(length, 0.0),
        }
    }

    /// The size of `rect` along this way.
    pub fn extent(self, rect: Rect) -> f32 {
        match self {
            Self::Up | Self::Down => rect.height,
            Self::Left | Self::Right => rect.width,
        }
    }
}
