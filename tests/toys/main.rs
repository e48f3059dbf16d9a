//! chaingate with one more venue and one more signer. Each has a folder, and one line here.

use chaingate::Registry;

mod signer;
mod venue;

fn main() -> std::process::ExitCode {
    let registry = Registry::built_in();
    let registry = registry.venue(&venue::TipJarPlugin);
    let registry = registry.signer(signer::KIND);
    chaingate::run(registry)
}
