use axum::{
    Json,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    domain::clip,
    engine::Refusal,
    runtime::{DeskError, StoreError},
};

/// An error, as RFC 9457 has it.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Problem {
    /// Always `about:blank`; tell problems apart by `code`.
    r#type: &'static str,
    title: &'static str,
    status: u16,
    /// Stable, for programs.
    code: &'static str,
    /// For people.
    detail: String,
    /// The field, parameter or header at fault.
    #[serde(skip_serializing_if = "Option::is_none")]
    field: Option<String>,
}

impl Problem {
    pub fn new(status: StatusCode, code: &'static str, detail: impl Into<String>) -> Problem {
        let title = status.canonical_reason().unwrap_or("Error");
        Problem {
            r#type: "about:blank",
            title,
            status: status.as_u16(),
            code,
            detail: clip(&detail.into(), 1_000),
            field: None,
        }
    }

    pub fn in_field(self, field: &str) -> Problem {
        let field = clip(field, 200);
        Problem { detail: format!("`{field}`: {}", self.detail), field: Some(field), ..self }
    }

    pub fn invalid(field: &str, detail: impl Into<String>) -> Problem {
        Problem::new(StatusCode::UNPROCESSABLE_ENTITY, "invalid_field", detail).in_field(field)
    }

    pub fn forbidden(detail: &str) -> Problem {
        Problem::new(StatusCode::FORBIDDEN, "forbidden", detail)
    }

    pub fn not_found(what: &'static str) -> Problem {
        Refusal::NotFound(what).into()
    }
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Problem {
        let detail = refusal.to_string();
        match refusal {
            Refusal::NotFound(_) => Problem::new(StatusCode::NOT_FOUND, "not_found", detail),
            Refusal::Invalid { field, .. } => Problem::invalid(&field, detail),
            Refusal::Conflict { code, field: Some(field), .. } => {
                Problem::new(StatusCode::CONFLICT, code, detail).in_field(field)
            }
            Refusal::Conflict { code, field: None, .. } => Problem::new(StatusCode::CONFLICT, code, detail),
            Refusal::Overloaded(_) => Problem::new(StatusCode::TOO_MANY_REQUESTS, "overloaded", detail),
            Refusal::CaseFull(_) => Problem::new(StatusCode::PAYLOAD_TOO_LARGE, "case_full", detail),
        }
    }
}

impl From<DeskError> for Problem {
    fn from(error: DeskError) -> Problem {
        match error {
            DeskError::Refused(refusal) => refusal.into(),
            DeskError::Store(error) => error.into(),
        }
    }
}

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Problem {
        tracing::error!(%error, "a request failed in the database");
        if matches!(error, StoreError::Unreadable(_)) {
            let detail = "A stored record is damaged, so sending this again will not help. Restore it from a backup, \
                          or erase its conversation.";
            return Problem::new(StatusCode::INTERNAL_SERVER_ERROR, "unreadable_record", detail);
        }
        let detail = "The database failed or is full, so this is not acknowledged. Send it again, with the same id.";
        Problem::new(StatusCode::SERVICE_UNAVAILABLE, "database_unavailable", detail)
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let mut response = (status, [(header::CONTENT_TYPE, "application/problem+json")], Json(self)).into_response();
        let advice = match status {
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => Some((header::RETRY_AFTER, "1")),
            StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, "Bearer")),
            _ => None,
        };
        response.headers_mut().extend(advice.map(|(name, value)| (name, HeaderValue::from_static(value))));
        response
    }
}
