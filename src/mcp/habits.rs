//! What each client does with a form, a wait and an error, as `tests/clients` sees it.

use rmcp::RoleServer;
use rmcp::model::ProtocolVersion;
use rmcp::service::RequestContext;

use crate::approval::Layout;

#[derive(Clone, Copy, Debug, Default)]
pub struct Habits {
    /// `None` if it has no forms.
    pub layout: Option<Layout>,
    /// Whether it brings a form's answer in a second call.
    pub is_modern: bool,
    /// Whether it offers to open a URL. Codex says that it does, and fails.
    pub opens_urls: bool,
    /// Whether it declines a form by itself when its approvals are off.
    pub declines_unseen: bool,
    /// Whether the person is shown nothing of a call's progress.
    pub hides_progress: bool,
    /// Whether the person is shown nothing of a result that is marked as an error.
    pub hides_errors: bool,
    /// Whether it leaves a call without a word when the person cancels.
    pub cancels_in_silence: bool,
}

impl Habits {
    pub fn of(context: &RequestContext<RoleServer>) -> Self {
        let name = context
            .client_info()
            .map(|it| it.name.to_lowercase().replace([' ', '_'], "-"))
            .unwrap_or_default();
        let [claude, codex, gemini, opencode] =
            ["claude-code", "codex", "gemini-cli", "opencode"].map(|it| name.starts_with(it));
        let elicitation = context.client_capabilities().and_then(|it| it.elicitation);
        let is_modern = context
            .protocol_version()
            .is_some_and(|it| it.as_str() >= ProtocolVersion::V_2026_07_28.as_str());
        let layout = match (claude, codex) {
            (true, _) => Layout::Rows,
            (_, true) => Layout::Pages,
            _ => Layout::Message,
        };
        Self {
            layout: elicitation
                .as_ref()
                .is_some_and(|it| it.supports_form())
                .then_some(layout),
            is_modern,
            opens_urls: claude && is_modern && elicitation.is_some_and(|it| it.supports_url()),
            declines_unseen: codex,
            hides_progress: codex || opencode,
            hides_errors: gemini,
            cancels_in_silence: gemini,
        }
    }
}
