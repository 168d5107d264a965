//! The categories as the viewer lists and colours them.

use serde::Serialize;

use crate::model::Frame;
use crate::symbols::Category;

/// The number of the category for native code that `--hide-system` hides, such as libc's. The model
/// calls that user code, as perf does, so it comes after the model's categories.
const SYSTEM: u8 = Category::ALL.len() as u8;

/// A frame's index into `meta.categories`.
pub fn category_number(frame: Frame) -> u8 {
    if frame.category == Category::User && frame.owner.is_system() {
        SYSTEM
    } else {
        frame.category as u8
    }
}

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
    /// `meta.categories`, in the order that [`category_number`] expects.
    pub fn categories(self) -> Vec<CategoryInfo> {
        let of_model = Category::ALL.map(|category| CategoryInfo {
            name: category.name(),
            color: self.color(category),
            subcategories: category.subcategories(),
        });
        let subcategories = Category::User.subcategories();
        let system = CategoryInfo { name: "System", color: "lightblue", subcategories };
        of_model.into_iter().chain([system]).collect()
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
