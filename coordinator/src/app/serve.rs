//! Runs the queued sweeps on whichever agents join, until the process is stopped.

use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use hipsweep_kernels::model::terminal::on_one_line;
use hipsweep_proto::signals::{Signalled, Signals};

use super::inputs::Inputs;
use super::{GRACE, GRACE_REASON, LONGEST_GRACE, runtime};
use crate::engine::{Engine, EngineMode};
use crate::launch::{Launched, Listener};
use crate::record::word;
use crate::report::tally;
use crate::store::Store;

/// On exit, agents get no goodbye and sweeps stay queued, so the next start carries on with both.
pub fn serve(listener: Listener, state: &Path) -> Result<()> {
    let runtime = runtime()?;
    let served = runtime.block_on(async {
        let (signals, mut engine) = (Signals::catch()?, Engine::new(Store::open(state)?, EngineMode::Serve)?);
        // The queue is loaded before clients can connect, since an unclaimed sweep is reported as interrupted.
        engine.follow_the_queue()?;
        engine.finish_loads()?;
        let (listening, events) = listener.start(state, true).await?;
        tracing::info!("listening on {}; the access files are in {}", listening.address, state.display());
        let (mut inputs, started) = (Inputs::new((Launched::Listening(listening), events), signals), Instant::now());
        loop {
            let grace = if engine.fleet.expects_more() { LONGEST_GRACE } else { GRACE };
            engine.step((started.elapsed() < grace).then_some(GRACE_REASON))?;
            engine.notices.drain(..).for_each(|text| tracing::info!("{}", on_one_line(&text)));
            for summary in engine.ended.drain(..) {
                let (sweep, state) = (summary.sweep.id.unwrap_or_default(), word(summary.sweep.state));
                tracing::info!(sweep, state, "a sweep has ended: {}", tally(summary.counts));
            }
            match inputs.feed(&mut engine).await {
                Err(why) if why.is::<Signalled>() => {
                    tracing::info!("{why}; the queue is kept for the next start");
                    break Ok(());
                }
                fed => fed?,
            }
        }
    });
    // A download that is under way would hold the exit up.
    runtime.shutdown_background();
    served
}
