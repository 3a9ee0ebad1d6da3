use crate::lab::Lab;
use crate::report::Report;

pub fn run(_: &Lab, _: &mut Report) -> anyhow::Result<()> {
    Ok(())
}
