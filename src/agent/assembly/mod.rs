//! Turns settings into the parts of a Runner. It is the only place that knows every concrete part.

mod dynamic_tools;
mod parts;
pub mod prompt;
mod resources;
mod safeguards;
mod setup;
mod toolbox;

pub use dynamic_tools::is_chosen;
pub use parts::{Assembly, guest, provider};
pub use resources::Resources;
pub use safeguards::Safeguards;
pub use setup::Setup;
pub use toolbox::Toolbox;
