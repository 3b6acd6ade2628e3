//! What a coordinator makes of things that no sound agent would send.

use hipsweep_proto::PROTOCOL;
use hipsweep_proto::v1::agent_message::Message as AgentPayload;
use hipsweep_proto::v1::case_result::Outcome;
use hipsweep_proto::v1::{self, Assignment, CaseResult};
use serde_json::json;
use tonic::Code;

use crate::support::fake::{FakeAgent, failed, measured, timed};
use crate::support::{
    Background, DOUBLING, Kernel, Sandbox, assert_consistent, assert_ends, assert_has, column, statuses,
};

fn listening(modes: u32, flags: &str) -> (Sandbox, Background) {
    let sandbox = Kernel { modes, ..DOUBLING }.in_sandbox();
    let sweep = Background::listening(&sandbox, flags);
    (sandbox, sweep)
}

#[tokio::test(flavor = "multi_thread")]
async fn unknown_stale_and_repeated_results_are_ignored_and_logged() {
    let (sandbox, sweep) = listening(2, "");
    let mut agent = FakeAgent::join(&sandbox, "node").await;
    let work = agent.take().await;
    let entrant = work.entrants[0].clone();
    let strays = [
        Assignment { id: u64::MAX, ..work.clone() },
        Assignment { attempt: work.attempt + 1, ..work.clone() },
        Assignment { entrants: vec![v1::Entrant { case: u64::MAX, ..entrant.clone() }], ..work.clone() },
        Assignment { entrants: vec![entrant; 2], ..work.clone() },
        Assignment { entrants: Vec::new(), ..work.clone() },
    ];
    strays.iter().for_each(|stray| agent.answer(stray, |_| failed(v1::FailureKind::Wrong)));
    agent.answer(&work, |_| CaseResult { outcome: Some(Outcome::Built(v1::Built {})), ..Default::default() });
    agent.say(AgentPayload::Pull(v1::Pull { device: 99 }));
    agent.say(AgentPayload::DeviceLost(v1::DeviceLost { device: 99, reason: "never there".into(), running: None }));
    agent.answer(&work, |_| timed(&[5.0]));
    agent.answer(&work, |_| failed(v1::FailureKind::Wrong));
    agent.finish(|_| timed(&[5.0])).await;

    let ran = sweep.end();
    assert_eq!(ran.stderr.matches("ignored results").count(), strays.len() + 2, "{}", ran.stderr);
    assert_eq!(ran.all_pass().len(), 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_late_result_from_a_lost_device_does_not_replace_its_successors() {
    let (sandbox, mut sweep) = listening(1, "");
    let mut lost = FakeAgent::join(&sandbox, "lost").await;
    let first_attempt = lost.take().await;
    lost.say(AgentPayload::DeviceLost(v1::DeviceLost { device: 0, reason: "fell off the bus".into(), running: None }));
    let mut successor = FakeAgent::join(&sandbox, "successor").await;
    let second_attempt = successor.take().await;
    assert_eq!((first_attempt.attempt, second_attempt.attempt), (1, 2));

    lost.answer(&first_attempt, |_| timed(&[1.0]));
    sweep.wait_to_say("ignored results");
    successor.answer(&second_attempt, |_| timed(&[9.0]));
    let case = &sweep.end().says(&["fell off the bus"]).all_pass()[0];
    assert!(case["median_us"] == 9.0 && case["device"] == "successor/0", "{case}");
}

#[tokio::test(flavor = "multi_thread")]
async fn what_cannot_be_a_time_never_wins_and_no_view_holds_an_infinity() {
    let (sandbox, sweep) = listening(4, "");
    let junk = [0.0, -1.0, f64::NAN, f64::INFINITY];
    let result = |case| match case {
        0 => timed(&junk),
        1 => timed(&[]),
        2 => CaseResult { flops: Some(f64::NAN), bytes: Some(f64::INFINITY), ..timed(&[&junk[..], &[8.0]].concat()) },
        _ => CaseResult { flops: Some(f64::MAX), bytes: Some(f64::MAX), ..timed(&[1e-9]) },
    };
    FakeAgent::join(&sandbox, "node").await.finish(result).await;
    let cases = assert_consistent(&sweep.end().exits(1).json());
    cases[..2].iter().for_each(|case| assert_ends(case, "failed", &["usable time"]));
    assert_eq!(cases[2]["samples_us"], json!([8.0]));
    for format in ["table", "csv"] {
        let text = sandbox.run(&["report", "--format", format]).exits(0).stdout;
        assert!(!text.contains("inf") && !text.contains("NaN"), "{text}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_agent_that_sends_a_malformed_result_is_dropped_and_its_work_goes_to_another() {
    let (sandbox, sweep) = listening(1, "");
    for malformed in [
        CaseResult::default(),
        failed(v1::FailureKind::Unspecified),
        measured(&[1.0], None),
        measured(&[1.0], Some(v1::measurement::Check::MaxError(f64::NAN))),
    ] {
        let mut agent = FakeAgent::join(&sandbox, "broken").await;
        let work = agent.take().await;
        agent.answer(&work, |_| malformed.clone());
        assert_eq!(agent.pull().await.unwrap_err().code(), Code::InvalidArgument);
    }
    FakeAgent::join(&sandbox, "sound").await.finish(|_| timed(&[7.0])).await;
    assert_eq!(sweep.end().says(&["dropped an agent"]).all_pass()[0]["median_us"], 7.0);
}

#[tokio::test(flavor = "multi_thread")]
async fn another_protocol_is_refused_with_the_side_to_upgrade() {
    let (sandbox, _sweep) = listening(1, "");
    for (protocol, advice) in [(PROTOCOL - 1, "upgrade the agent"), (PROTOCOL + 1, "upgrade the coordinator")] {
        let refusal = FakeAgent::register(&sandbox, protocol, "node", "Fake").await.err().unwrap();
        assert_eq!(refusal.code(), Code::FailedPrecondition);
        assert_has(refusal.message(), &[advice]);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_variant_whose_heat_ran_on_a_slow_device_still_wins_the_final() {
    let (sandbox, sweep) = listening(2, "--wait-for 2");
    let (mut slow, mut fast) = (FakeAgent::join(&sandbox, "slow").await, FakeAgent::join(&sandbox, "fast").await);
    let time = |case: u64, slowdown: f64| timed(&[[10.0, 11.0][case as usize] * slowdown]);
    let heats = (slow.take().await, fast.take().await);
    slow.answer(&heats.0, |case| time(case, 1.2));
    fast.answer(&heats.1, |case| time(case, 1.0));
    slow.finish(|case| time(case, 1.2)).await;
    drop(fast);
    let cases = assert_consistent(&sweep.end().exits(0).json());
    assert_eq!(cases[0]["best"], true);
    assert_has(&sandbox.run(&["report"]).stdout, &["winner: MODE=0 at 12.00 µs, 1.100× as fast as MODE=1"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_final_that_loses_its_device_restarts_whole_and_cannot_be_reported_in_part() {
    let (sandbox, mut sweep) = listening(3, "");
    let mut first = FakeAgent::join(&sandbox, "first").await;
    let race = first.run_heats(|_| timed(&[5.0])).await;
    first.answer(&Assignment { entrants: race.entrants[..1].into(), ..race }, |_| timed(&[1.0]));
    sweep.wait_to_say("ignored results");
    drop(first);
    FakeAgent::join(&sandbox, "second").await.finish(|case| timed(&[9.0 - case as f64])).await;
    let cases = assert_consistent(&sweep.end().exits(0).json());
    assert_eq!(column(&cases, "device"), ["second/0"; 3]);
    assert_eq!(cases[2]["best"], true);
}

#[tokio::test(flavor = "multi_thread")]
async fn when_the_favourite_fails_its_final_the_next_fastest_wins() {
    let (sandbox, sweep) = listening(4, "");
    let mut agent = FakeAgent::join(&sandbox, "node").await;
    let time = |case: u64| timed(&[10.0 * (1 + case) as f64]);
    let race = agent.run_heats(time).await;
    agent.answer(&race, |case| if case == 0 { failed(v1::FailureKind::Crashed) } else { time(case) });
    agent.finish(time).await;
    let cases = assert_consistent(&sweep.end().exits(1).json());
    assert_eq!(statuses(&cases), ["crashed", "pass", "pass", "pass"]);
    assert!(cases[1]["best"] == true && cases[2]["round"] == "final" && cases[3]["round"] == "heat", "{cases:?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn each_model_runs_every_case_and_has_its_own_winner() {
    let (sandbox, sweep) = listening(2, "--wait-for 2");
    let old = FakeAgent::register(&sandbox, PROTOCOL, "a", "Old").await.unwrap();
    let new = FakeAgent::register(&sandbox, PROTOCOL, "b", "New").await.unwrap();
    tokio::join!(old.finish(|case| timed(&[50.0 + case as f64])), new.finish(|case| timed(&[9.0 - case as f64])));
    let cases = assert_consistent(&sweep.end().exits(0).json());
    let best = cases.iter().filter(|case| case["best"] == true).cloned().collect::<Vec<_>>();
    let mut winners: Vec<_> = column(&best, "device").into_iter().zip(column(&best, "variant")).collect();
    winners.sort_unstable();
    assert_eq!((cases.len(), winners), (4, vec![("a/0", "MODE=0"), ("b/0", "MODE=1")]));
}
