//! A `Layout` tells the window's form what it needs to know of a kind of step, beyond its fields.

/// Which of a step's fields the form shows before the operator asks for more.
pub struct Layout {
    pub ways: Option<Ways>,
    /// The fields to show after those of the chosen way, in this order. Required and given fields are shown too.
    pub usual: &'static [&'static str],
    pub shows_all: bool,
    /// Whether the form has a button that shows the other fields.
    pub offers_more: bool,
}

/// The alternative sets of fields that a step can use. The operator chooses one of them.
pub struct Ways {
    pub label: &'static str,
    /// Each way's name, and the fields that belong to it.
    pub all: &'static [(&'static str, &'static [&'static str])],
    /// The way that the step's fields point to, if they point to any.
    pub given: Option<usize>,
}

impl Layout {
    pub fn showing(usual: &'static [&'static str]) -> Self {
        Self { ways: None, usual, shows_all: false, offers_more: true }
    }
}
