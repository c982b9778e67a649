//! One list gives the router, the spec and who may call what, so that a route cannot be missing from either or be
//! left open by forgetting something.

use std::sync::Arc;

use axum::{
    Router,
    handler::Handler,
    middleware,
    routing::{MethodFilter, MethodRouter, on},
};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use utoipa::openapi::HttpMethod;

use super::{App, auth::Audience, guard, unknown_parameters};

pub type SchemaOf = fn(&mut SchemaGenerator) -> Schema;

#[derive(Clone, Copy)]
pub enum Access {
    /// No key is asked for.
    Open,
    /// An admin, and these.
    Keys(&'static [Audience]),
}

pub struct Reply {
    pub status: u16,
    pub description: &'static str,
    pub content: Option<(&'static str, SchemaOf)>,
}

pub struct Endpoint {
    pub method: HttpMethod,
    pub path: &'static str,
    pub access: Access,
    pub tag: &'static str,
    pub name: &'static str,
    /// Its first sentence is the summary.
    pub description: &'static str,
    pub body: Option<SchemaOf>,
    pub queries: Vec<SchemaOf>,
    pub headers: Vec<(&'static str, &'static str)>,
    pub replies: Vec<Reply>,
    handler: MethodRouter<Arc<App>>,
}

#[derive(Default)]
pub struct Api {
    pub endpoints: Vec<Endpoint>,
    /// Groups the endpoints that are added next.
    pub tag: &'static str,
}

impl Api {
    /// `route` is a method and a path, such as `GET /healthz`. The handler's name is the operation's id.
    pub fn add<H: Handler<T, Arc<App>>, T: 'static>(
        &mut self,
        route: &'static str,
        access: Access,
        handler: H,
        description: &'static str,
    ) -> &mut Endpoint {
        let (method, filter, path) = match route.split_once(' ').unwrap_or_default() {
            ("POST", path) => (HttpMethod::Post, MethodFilter::POST, path),
            ("DELETE", path) => (HttpMethod::Delete, MethodFilter::DELETE, path),
            (_, path) => (HttpMethod::Get, MethodFilter::GET, path),
        };
        let name = std::any::type_name::<H>().rsplit("::").next().unwrap_or_default();
        let (queries, headers, replies) = Default::default();
        let (tag, handler) = (self.tag, on(filter, handler));
        self.endpoints.push_mut(Endpoint {
            method,
            path,
            access,
            tag,
            name,
            description,
            body: None,
            queries,
            headers,
            replies,
            handler,
        })
    }

    pub fn into_router(self, app: &Arc<App>) -> Router<Arc<App>> {
        let mut router = Router::new();
        for endpoint in self.endpoints {
            let report = middleware::from_fn_with_state(endpoint.query_names(), unknown_parameters::report);
            let mut handler = endpoint.handler.route_layer(report);
            if let Access::Keys(allowed) = endpoint.access {
                handler = handler.route_layer(middleware::from_fn_with_state((app.clone(), allowed), guard::admit));
            }
            router = router.route(endpoint.path, handler);
        }
        router
    }
}

impl Endpoint {
    fn query_names(&self) -> Arc<[String]> {
        let schemas = self.queries.iter().map(|query| query(&mut SchemaGenerator::default()));
        let fields = schemas.filter_map(|schema| schema.get("properties")?.as_object().cloned());
        let takes_tokens = matches!(self.access, Access::Keys(allowed) if allowed.contains(&Audience::Customer));
        fields.flatten().map(|(name, _)| name).chain(takes_tokens.then(|| "token".to_owned())).collect()
    }

    pub fn takes<T: JsonSchema>(&mut self) -> &mut Self {
        self.body = Some(SchemaGenerator::subschema_for::<T>);
        self
    }

    pub fn query<T: JsonSchema>(&mut self) -> &mut Self {
        self.queries.push(T::json_schema);
        self
    }

    pub fn header(&mut self, name: &'static str, description: &'static str) -> &mut Self {
        self.headers.push((name, description));
        self
    }

    pub fn gives<T: JsonSchema>(&mut self, status: u16, description: &'static str) -> &mut Self {
        self.replies.push(Reply {
            status,
            description,
            content: Some(("application/json", SchemaGenerator::subschema_for::<T>)),
        });
        self
    }

    pub fn lists<T: JsonSchema>(&mut self) -> &mut Self {
        self.query::<super::extract::Paging>().gives::<super::extract::List<T>>(200, "A page.")
    }

    pub fn gives_text(&mut self, content_type: &'static str, description: &'static str) -> &mut Self {
        self.replies.push(Reply {
            status: 200,
            description,
            content: Some((content_type, SchemaGenerator::subschema_for::<String>)),
        });
        self
    }

    /// For a problem that other routes do not have.
    pub fn gives_problem(&mut self, status: u16, description: &'static str) -> &mut Self {
        let schema: SchemaOf = SchemaGenerator::subschema_for::<super::Problem>;
        self.replies.push(Reply { status, description, content: Some(("application/problem+json", schema)) });
        self
    }

    pub fn gives_nothing(&mut self, description: &'static str) -> &mut Self {
        self.replies.push(Reply { status: 204, description, content: None });
        self
    }
}
