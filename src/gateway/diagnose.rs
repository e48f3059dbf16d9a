//! What `chaingate doctor` finds of each backend and each listed target.

use std::time::Duration;

use chaingate_target::{CONFIRM_AFTER, Finding, Level, Target};
use futures_util::future::join_all;
use tokio::time::timeout;

use super::Gateway;

const CHECK_WAIT: Duration = Duration::from_secs(20);

impl Gateway {
    pub async fn diagnose(&self) -> Vec<Finding> {
        let backends = self
            .in_use()
            .into_iter()
            .map(|backend| in_time("network".to_owned(), backend.diagnose()));
        let targets = self
            .catalog
            .targets()
            .map(|target| in_time(target.name().to_owned(), self.diagnose_target(&**target)));
        let (backends, targets) = tokio::join!(join_all(backends), join_all(targets));
        backends.into_iter().chain(targets).flatten().collect()
    }

    async fn diagnose_target(&self, target: &dyn Target) -> Vec<Finding> {
        let name = target.name();
        let table = self.catalog.table(target, CONFIRM_AFTER).await;
        let subject = format!("interface {name}");
        let interface = match &table {
            Ok(table) => &table.interface,
            Err(error) => return vec![Finding::new(Level::Failure, subject, error)],
        };
        let methods = format!(
            "{} methods, source: {}",
            interface.methods().len(),
            interface.origin()["source"].as_str().unwrap_or_default()
        );
        let mut findings = vec![match interface.skipped() {
            [] => Finding::new(Level::Ok, subject, methods),
            skipped => Finding::new(
                Level::Warning,
                subject,
                format!(
                    "{methods}. {} entries are skipped, and list_methods says why.",
                    skipped.len()
                ),
            ),
        }];
        let pin = target.diagnose_pin().await;
        // Limits are in the pinned unit, so without a pin they have nothing more to say.
        let is_pinned = pin.as_ref().is_none_or(|(level, _)| *level == Level::Ok);
        findings.extend(pin.map(|(level, text)| Finding::new(level, format!("pin {name}"), text)));
        if is_pinned
            && target.writes_enabled().is_ok()
            && let Some(limits) = target.limits(&self.guard).await.transpose()
        {
            findings.push(Finding::of(
                format!("limits {name}"),
                limits.map(|_| "in force"),
            ));
        }
        findings
    }
}

async fn in_time(subject: String, findings: impl Future<Output = Vec<Finding>>) -> Vec<Finding> {
    let late = |_| {
        vec![Finding::new(
            Level::Failure,
            subject,
            "No answer came in 20 s. Check the network's address and the connection.",
        )]
    };
    timeout(CHECK_WAIT, findings).await.unwrap_or_else(late)
}
