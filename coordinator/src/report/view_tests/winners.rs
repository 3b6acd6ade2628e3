//! The dispatcher's table, beside a vendor's library.

use std::sync::Arc;

use hipsweep_kernels::value::Value;

use super::made_up::{edited, report, timed, winning, written};
use crate::report::Format;

#[test]
fn a_winner_has_the_vendors_time_and_params_that_stay_text() {
    let mut vendor = timed(1000, "vendor-blas", 1.0);
    Arc::make_mut(&mut vendor.variant).is_yardstick = true;
    let mut best = edited(winning(timed(1000, "=best", 2.0)), |verdict| verdict.share = Some(0.5));
    Arc::make_mut(&mut best.variant).params.set("model", Value::Word("@a,b".into()));
    let cases = vec![vendor, timed(1000, "slow", 3.0), best, timed(2000, "not a winner", 1.0)];
    assert_eq!(
        written(&report(cases), Format::Winners),
        "group,model,N,bench,variant,param.model,median_us,vendor_us,share,tflops,gbps,checked\n\
         axpy,test model,1000,axpy,'=best,\"'@a,b\",2,1,0.5,0.001,4,true\n"
    );
}
