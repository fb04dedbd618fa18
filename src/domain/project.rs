use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Id;

/// One entry of the structure gate's project note. Its running state is the memories that name it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Project {
    pub id: Id,
    pub label: String,
    pub status: ProjectStatus,
    pub sessions: Vec<Id>,
    pub last_active: Timestamp,
    /// The forgotten memory whose words the label was. The label comes back if that does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hidden_with: Option<Id>,
}

impl Project {
    /// Of the project that a session starts, and gives its label to.
    pub fn id_from(session: Id) -> Id {
        session.child("project")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ProjectStatus {
    Ongoing,
    /// The user said that it is over.
    Completed,
    /// Nothing has been heard of it for `gate.quiet_days`.
    Quiet,
}
