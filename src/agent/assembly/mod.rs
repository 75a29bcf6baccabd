//! Turns settings into the parts of a Runner. It is the only place that knows every concrete part.

mod late_tools;
mod parts;
pub mod prompt;
mod resources;
mod safeguards;
mod setup;
mod toolbox;

pub use late_tools::is_chosen;
pub use parts::{Assembly, guest, provider};
pub use resources::Resources;
pub use safeguards::Safeguards;
pub use setup::Setup;
pub use toolbox::Toolbox;
