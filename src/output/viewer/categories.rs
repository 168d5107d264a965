//! The categories as the viewer lists and colours them.

use serde::Serialize;

use crate::model::Frame;
use crate::symbols::Category;

/// The category of native code that `--hide-system` hides, such as libc's. It follows the model's
/// categories.
const SYSTEM_CATEGORY: CategoryInfo =
    CategoryInfo { name: "System", color: "lightblue", subcategories: &["Other", "Inlined"] };

/// A frame's index into `meta.categories`.
pub fn category_number(frame: Frame) -> u8 {
    if frame.category == Category::User && frame.owner.is_system() {
        Category::ALL.len() as u8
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
    /// `meta.categories`, in the order of [`Category`]'s discriminants, and then the system's.
    pub fn categories(self) -> Vec<CategoryInfo> {
        let categories = Category::ALL.map(|category| CategoryInfo {
            name: category.name(),
            color: self.color(category),
            subcategories: category.subcategories(),
        });
        categories.into_iter().chain([SYSTEM_CATEGORY]).collect()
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
