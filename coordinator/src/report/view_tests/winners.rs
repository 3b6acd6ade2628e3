//! Tests of the winners table where a vendor's library ran too.

use std::sync::Arc;

use hipsweep_kernels::model::value::Value;

use super::made_up::{edited, report, timed, winning, written};
use crate::record::{Progress, Round};
use crate::report::Format;

#[test]
fn a_winner_has_the_vendors_time_and_params_that_stay_text() {
    let mut vendor = timed(1000, "vendor-blas", 1.0);
    Arc::make_mut(&mut vendor.variant).is_yardstick = true;
    let mut best = edited(winning(timed(1000, "=best", 2.0)), |latest| latest.share = Some(0.5));
    Arc::make_mut(&mut best.variant).params.set("model", Value::Word("@a,b".into()));
    let cases = vec![vendor, timed(1000, "slow", 3.0), best, timed(2000, "not a winner", 1.0)];
    assert_eq!(
        written(&report(cases), Format::Winners),
        "group,model,N,bench,variant,param.model,median_us,vendor_us,share,tflops,gbps,checked,arch,compute_units\n\
         axpy,test model,1000,axpy,'=best,\"'@a,b\",2,1,0.5,0.001,4,true,gfx942,304\n"
    );
}

#[test]
fn the_vendors_time_from_another_round_or_device_is_left_out() {
    for (round, on, vendor_us) in
        [(Round::Final, "node/0", "1"), (Round::Heat, "node/0", ""), (Round::Final, "node/1", "")]
    {
        let mut vendor = edited(timed(1000, "vendor-blas", 1.0), |latest| latest.round = round);
        Arc::make_mut(&mut vendor.variant).is_yardstick = true;
        let Progress::Decided { device, .. } = &mut vendor.progress else { panic!("no verdict") };
        *device = Some(on.into());
        let table = written(&report(vec![vendor, winning(timed(1000, "best", 2.0))]), Format::Winners);
        assert!(table.contains(&format!(",best,2,{vendor_us},")), "{table}");
    }
}
