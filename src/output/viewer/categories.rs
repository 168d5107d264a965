//! The categories as the viewer lists and colours them.

use serde::Serialize;

use crate::symbols::Category;

/// The colours that the viewer knows for categories.
pub const COLORS: [&str; 13] = [
    "blue",
    "brown",
    "darkgrey",
    "green",
    "grey",
    "lightblue",
    "lightred",
    "magenta",
    "orange",
    "purple",
    "red",
    "transparent",
    "yellow",
];

/// The colours that the user can choose.
#[derive(Clone, Copy, Debug)]
pub struct Palette {
    pub user: &'static str,
    pub kernel: &'static str,
}

impl Default for Palette {
    fn default() -> Self {
        Self { user: "yellow", kernel: "orange" }
    }
}

impl Palette {
    /// `meta.categories`, in the order of [`Category`]'s discriminants.
    pub fn categories(self) -> [CategoryInfo; Category::ALL.len()] {
        Category::ALL.map(|category| CategoryInfo {
            name: category.name(),
            color: self.color(category),
            subcategories: category.subcategories(),
        })
    }

    fn color(self, category: Category) -> &'static str {
        match category {
            // The viewer's default category is the first grey one.
            Category::Other => "grey",
            Category::User => self.user,
            Category::Kernel => self.kernel,
            Category::Jit => "purple",
            Category::JavaScript => "green",
            Category::Python => "blue",
            Category::Java => "magenta",
            Category::Idle => "transparent",
        }
    }
}

/// One element of `meta.categories`.
#[derive(Serialize)]
pub struct CategoryInfo {
    name: &'static str,
    color: &'static str,
    subcategories: &'static [&'static str],
}
