//! What the reader can say of a clause. `assets/training/README.md` defines each label.

use strum::{Display, EnumCount, EnumString, VariantArray};

use crate::domain::Area;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, EnumCount, EnumString, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Act {
    Chat,
    Fiction,
    Answer,
    Trivia,
    Advice,
    Suggest,
    Recall,
    History,
    Todos,
    Agenda,
    Total,
    Draft,
    Tastes,
    #[strum(serialize = "self")]
    Portrait,
    Fact,
    Change,
    Ended,
    Happened,
    Passing,
    Like,
    Dislike,
    Former,
    Need,
    Instruct,
    Insight,
    Todo,
    Done,
    Event,
    Move,
    Cancel,
    Log,
    Fix,
    Goal,
    Project,
    Progress,
    Finish,
    Forget,
    Doc,
    Put,
    Cut,
}

impl Act {
    pub fn is_question(self) -> bool {
        (Self::Trivia..=Self::Portrait).contains(&self)
    }

    pub fn is_remembered(self) -> bool {
        self >= Self::Fact
    }
}

/// What a word is to its clause.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumCount, EnumString, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Mark {
    Plain,
    Thing,
    Old,
    Who,
    When,
    Part,
}

/// A probability for each act.
#[derive(Clone, Debug, Default)]
pub struct Acts(pub Vec<f32>);

impl Acts {
    pub fn only(act: Act) -> Self {
        Self(Act::VARIANTS.iter().map(|&other| f32::from(other == act)).collect())
    }

    pub fn of(&self, act: Act) -> f32 {
        self.0.get(act as usize).copied().unwrap_or(0.0)
    }

    pub fn any(&self, acts: &[Act]) -> f32 {
        acts.iter().map(|&act| self.of(act)).sum()
    }

    pub fn mass(&self, among: impl Fn(Act) -> bool) -> f32 {
        Act::VARIANTS.iter().filter(|&&act| among(act)).map(|&act| self.of(act)).sum()
    }

    pub fn likeliest(&self, among: impl Fn(Act) -> bool) -> Act {
        Act::VARIANTS
            .iter()
            .copied()
            .filter(|&act| among(act))
            .max_by(|&a, &b| self.of(a).total_cmp(&self.of(b)))
            .unwrap_or(Act::Chat)
    }
}

/// For each area of life, the probability that it is touched, in 255ths.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Areas(pub [u8; Area::COUNT]);

impl Areas {
    pub fn of(&self, area: Area) -> f32 {
        f32::from(self.0[area as usize]) / 255.0
    }

    /// The likeliest area and those close to it, best first.
    pub fn likely(&self) -> Vec<Area> {
        let mut areas = Area::VARIANTS.to_vec();
        areas.sort_by_key(|&area| std::cmp::Reverse(self.0[area as usize]));
        let floor = (self.of(areas[0]) * 0.5).max(0.01);
        areas.into_iter().take(3).filter(|&area| self.of(area) >= floor).collect()
    }

    /// How surely the two have some area in common.
    pub fn overlap(&self, other: &Self) -> f32 {
        Area::VARIANTS
            .iter()
            .filter(|&&area| area != Area::General)
            .map(|&area| self.of(area).min(other.of(area)))
            .fold(0.0, f32::max)
    }

    pub fn besides(mut self, area: Area) -> Self {
        self.0[area as usize] = 0;
        self
    }

    pub fn cosine(&self, other: &Self) -> f32 {
        let dot = |a: &Self, b: &Self| a.0.iter().zip(b.0).map(|(&a, b)| f32::from(a) * f32::from(b)).sum::<f32>();
        dot(self, other) / (dot(self, self) * dot(other, other)).sqrt().max(1.0)
    }

    pub fn union(mut self, other: &Self) -> Self {
        self.0.iter_mut().zip(other.0).for_each(|(own, other)| *own = other.max(*own));
        self
    }
}
