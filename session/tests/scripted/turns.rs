//! Turn-taking, retries, cancelling and a lost device.

use std::time::Duration;

use tapdeck_core::failure::{Code, Delivery, interruption};
use tapdeck_session::EditedCopy;
use tapdeck_session::Role::{Agent, Person};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use crate::Bench;
use crate::device::Fate;

const BUTTONS: &[(&str, &str)] = &[("button", "A"), ("button", "B"), ("button", "C")];
const MINUTE: Duration = Duration::from_secs(60);

#[tokio::test(start_paused = true)]
async fn actions_go_in_order_of_arrival_and_queueing_costs_them_no_time() {
    let (bench, live) = (Bench::showing(BUTTONS).await, CancellationToken::new());
    bench.stage().fates.extend([
        Fate::Slow(Duration::from_secs(4)),
        Fate::Slow(Duration::from_secs(4)),
        Fate::HeldBack,
    ]);
    let mut running = Vec::new();
    for label in ["C", "A", "B"] {
        running.push(bench.start(Agent, &format!("press label={label}"), &live).await);
    }
    for action in running {
        action.await.unwrap().unwrap();
    }
    assert_eq!(bench.stage().received, ["C", "A", "B"]);
    assert_eq!(bench.steps(), [r#"press "label=C""#, r#"press "label=A""#, r#"press "label=B""#]);
}

#[tokio::test(start_paused = true)]
async fn an_action_that_waits_for_its_target_lets_others_act() {
    let bench = Bench::showing(BUTTONS).await;
    let waiting = bench.start(Agent, "press label=Late", &CancellationToken::new()).await;
    bench.run(Person, "press label=A").await.unwrap();
    bench.stage().show("button", "Late");
    waiting.await.unwrap().unwrap();
    assert_eq!(bench.stage().received, ["A", "Late"]);
}

#[tokio::test(start_paused = true)]
async fn input_that_is_held_back_is_tried_again_until_the_timeout() {
    let bench = Bench::showing(BUTTONS).await;
    bench.stage().fates.extend([Fate::HeldBack; 3]);
    bench.run(Agent, "press label=A").await.unwrap();

    bench.stage().fates.extend([Fate::HeldBack; 1_000]);
    let started = Instant::now();
    let failure = bench.run(Agent, "press label=B --timeout 700").await.unwrap_err();
    assert!((700..800).contains(&started.elapsed().as_millis()));
    assert_eq!(failure.delivery(), Some(Delivery::NotSent));
    assert_eq!(bench.stage().received, ["A"]);
    assert_eq!(bench.steps(), [r#"press "label=A""#]);
}

#[tokio::test(start_paused = true)]
async fn cancelling_ends_a_wait_and_never_input_that_is_on_its_way() {
    let (bench, cancel) = (Bench::showing(BUTTONS).await, CancellationToken::new());
    bench.stage().fates.push_back(Fate::Slow(Duration::from_secs(1)));
    let sending = bench.start(Agent, "press label=A", &cancel).await;
    let queued = bench.start(Agent, "press label=B", &cancel).await;
    cancel.cancel();

    let failure = queued.await.unwrap().unwrap_err();
    assert!(failure.has_reason(interruption::CANCELLED));
    assert_eq!(failure.delivery(), Some(Delivery::NotSent));
    assert_eq!(sending.await.unwrap().unwrap().delivery, Some(Delivery::Sent));
    assert_eq!(bench.stage().received, ["A"]);
    assert_eq!(bench.steps(), [r#"press "label=A""#]);
}

#[tokio::test(start_paused = true)]
async fn a_takeover_refuses_an_agent_that_is_already_in_the_queue() {
    let (bench, live) = (Bench::showing(BUTTONS).await, CancellationToken::new());
    bench.stage().fates.push_back(Fate::Slow(Duration::from_secs(1)));
    let sending = bench.start(Agent, "press label=A", &live).await;
    let queued = bench.start(Agent, "press label=B", &live).await;
    bench.run(Person, "takeover").await.unwrap();
    assert_eq!(bench.stage().received, ["A"]);
    assert!(sending.await.unwrap().is_ok());
    assert_eq!(queued.await.unwrap().unwrap_err().code, Code::DeviceInUse);
}

#[tokio::test(start_paused = true)]
async fn time_spent_stopped_counts_against_no_timeout() {
    let bench = Bench::showing(BUTTONS).await;
    let waiting = bench.start(Agent, "press label=Late", &CancellationToken::new()).await;
    bench.run(Person, "stop").await.unwrap();
    sleep(MINUTE).await;
    bench.run(Person, "resume").await.unwrap();
    sleep(Duration::from_secs(1)).await;
    bench.stage().show("button", "Late");
    waiting.await.unwrap().unwrap();
    assert_eq!(bench.stage().received, ["Late"]);
}

#[tokio::test(start_paused = true)]
async fn a_device_that_is_lost_in_mid_step_is_not_tried_again_until_open() {
    let bench = Bench::showing(BUTTONS).await;
    bench.stage().fates.push_back(Fate::Lost);
    let failure = bench.run(Agent, "press label=A").await.unwrap_err();
    assert_eq!(failure.delivery(), Some(Delivery::MaybeSent));
    assert_eq!(
        bench.run(Agent, "press label=B").await.unwrap_err().delivery(),
        Some(Delivery::NotSent)
    );

    bench.run(Agent, "open app.test").await.unwrap();
    bench.run(Agent, "press label=C").await.unwrap();
    assert_eq!(bench.stage().connections, 2);
    assert_eq!(bench.stage().received, ["C"]);
    assert_eq!(
        bench.steps(),
        [r#"# failed (maybeSent): press "label=A""#, r#"open "app.test""#, r#"press "label=C""#]
    );
}

/// It hangs if `open` and `adopt` take two locks in opposite orders.
#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn opening_and_adopting_at_once_both_finish() {
    let bench = Bench::showing(BUTTONS).await;
    let (session, (path, script)) = (bench.session.clone(), bench.session.script());
    let copy = EditedCopy {
        of: path,
        base: (script.len(), tapdeck_session::files::fingerprint(script.as_bytes())),
        script,
    };
    let opened = CancellationToken::new();
    let has_opened = opened.clone();
    let adopting = std::thread::spawn(move || {
        while !has_opened.is_cancelled() {
            session.adopt(&copy).unwrap();
        }
    });
    for _ in 0..200 {
        bench.run(Agent, "open app.test").await.unwrap();
    }
    opened.cancel();
    adopting.join().unwrap();
    assert_eq!(bench.steps().len(), 200);
}
