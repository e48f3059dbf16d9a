//! The tools for a chain's common jobs. A listed target's tool of the same name hides one.

use std::sync::Arc;

use chaingate_target::{CONFIRM_AFTER, Effect, Target};

use super::footprint::Group;
use super::{Gateway, Tool};

impl Gateway {
    /// Those that the set-up can use.
    pub(super) async fn job_tools(&self, groups: &[Group]) -> Vec<Arc<Tool>> {
        let mut tools = Vec::new();
        for jobs in self.backends.iter().filter_map(|it| it.jobs()) {
            let Ok(interface) = jobs.interface(CONFIRM_AFTER).await else {
                continue;
            };
            for job in interface.methods() {
                if jobs.offers(&job.name)
                    && (job.effect == Effect::Read || jobs.writes_enabled().is_ok())
                    && groups
                        .iter()
                        .flat_map(|it| &it.tools)
                        .all(|it| it.name != job.name)
                {
                    tools.push(Arc::new(Tool::typed(
                        job.name.clone(),
                        &*jobs,
                        job,
                        interface.pays(job),
                    )));
                }
            }
        }
        tools
    }

    /// What does the job `tool`, whether or not that is listed.
    pub(super) async fn jobs_with(&self, tool: &str) -> Option<Arc<dyn Target>> {
        for jobs in self.backends.iter().filter_map(|it| it.jobs()) {
            if jobs
                .interface(CONFIRM_AFTER)
                .await
                .is_ok_and(|it| it.method(tool).is_some())
            {
                return Some(jobs);
            }
        }
        None
    }
}
