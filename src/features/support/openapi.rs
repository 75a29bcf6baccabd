//! Describes routes for the OpenAPI document. Only tests compile this module, so schemars costs a build nothing.
//!
//! A route is described by naming its handler. The parameters, the request body and the response come from the
//! handler's signature, and the summary comes from its doc comment.

use std::path::Path as FilePath;

use axum::Json;
use axum::body::Body;
use axum::extract::{ConnectInfo, Path, Query, State};
use axum::http::HeaderMap;
use axum::response::Response;
use linkme::distributed_slice;
use schemars::generate::SchemaSettings;
use schemars::transform::{RecursiveTransform, Transform};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Map, Value, json};

use super::http::{ApiResult, ErrorBody};

/// Each function describes the routes that one feature has in [`super::http::ROUTES`].
#[distributed_slice]
pub static ROUTE_DESCRIPTIONS: [fn(&mut ApiDescription)];

/// The routes that have been described so far, and the schemas of their types.
pub struct ApiDescription {
    paths: Map<String, Value>,
    /// Requests and responses have a generator each, because a request may leave out a field that is always sent.
    requests: SchemaGenerator,
    responses: SchemaGenerator,
}

impl Default for ApiDescription {
    fn default() -> Self {
        let mut settings = SchemaSettings::draft2020_12();
        settings.definitions_path = "/components/schemas".into();
        settings.transforms.push(Box::new(RecursiveTransform(remove_rust_details)));
        Self {
            paths: Map::new(),
            requests: settings.clone().for_deserialize().into_generator(),
            responses: settings.for_serialize().into_generator(),
        }
    }
}

impl ApiDescription {
    /// Describes one method of one path. `method` is in lower case.
    pub fn route<H: Handler<Arguments>, Arguments>(&mut self, method: &str, path: &str, _handler: H) -> Operation<'_> {
        let error = json_content(self.responses.subschema_for::<ErrorBody>());
        let fields = &mut self.paths.entry(path).or_insert(json!({}))[method];
        *fields = json!({});
        let comment = doc_comment(std::any::type_name::<H>());
        let mut paragraphs = comment.split("\n\n").map(|paragraph| paragraph.replace('\n', " "));
        fields["summary"] = paragraphs.next().into();
        let description = paragraphs.collect::<Vec<_>>().join("\n\n");
        if !description.is_empty() {
            fields["description"] = description.into();
        }

        let mut operation = Operation { fields, requests: &mut self.requests, responses: &mut self.responses };
        for name in path.split('/').filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}')) {
            operation
                .add_parameter(json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}}));
        }
        H::describe(&mut operation);
        operation.fields["responses"]["default"] = json!({"description": "A refusal or a failure", "content": error});
        operation
    }

    /// Returns the paths and the named schemas. Both are sorted, because the linker's order of features can vary.
    pub fn finish(mut self) -> (Map<String, Value>, Map<String, Value>) {
        let field_names = |schema: &Value| -> Vec<String> {
            schema["properties"].as_object().into_iter().flat_map(Map::keys).cloned().collect()
        };
        let mut schemas = self.responses.take_definitions(true);
        // A type that travels in both directions gets its request schema, which its responses also satisfy.
        for (name, schema) in self.requests.take_definitions(true) {
            let is_same_type = schemas.get(&name).is_none_or(|other| field_names(other) == field_names(&schema));
            assert!(is_same_type, "A request type and a response type are both named {name}. Rename one.");
            schemas.insert(name, schema);
        }
        for name in schemas.keys() {
            // schemars appends a 2 to the second type of a name.
            let is_duplicate = name.strip_suffix('2').is_some_and(|first| schemas.contains_key(first));
            assert!(!is_duplicate, "{name} has the same name as another type of the API. Rename one.");
        }
        schemas.sort_keys();
        self.paths.sort_keys();
        (self.paths, schemas)
    }
}

/// One method of one path. Its methods add what the handler's signature does not show.
pub struct Operation<'a> {
    fields: &'a mut Value,
    requests: &'a mut SchemaGenerator,
    responses: &'a mut SchemaGenerator,
}

impl Operation<'_> {
    pub fn without_login(&mut self) -> &mut Self {
        self.fields["security"] = json!([]);
        self
    }

    /// Gives the media type of a response that is not JSON.
    pub fn produces(&mut self, media_type: &str) -> &mut Self {
        self.fields["responses"]["200"]["content"] = json!({media_type: {}});
        self
    }

    /// Adds an error whose body has more than the usual message.
    pub fn error<T: JsonSchema>(&mut self, status: &str, description: &str) -> &mut Self {
        let content = json_content(self.responses.subschema_for::<T>());
        self.fields["responses"][status] = json!({"description": description, "content": content});
        self
    }

    pub fn header(&mut self, name: &str) -> &mut Self {
        self.add_parameter(json!({"name": name, "in": "header", "schema": {"type": "string"}}));
        self
    }

    /// Adds a query parameter for each field of `T`.
    pub fn query<T: JsonSchema>(&mut self) -> &mut Self {
        let mut query = T::json_schema(self.requests);
        RecursiveTransform(remove_rust_details).transform(&mut query);
        let query = query.to_value();
        for (name, field) in query["properties"].as_object().into_iter().flatten() {
            let is_required = query["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
            let mut parameter = json!({"name": name, "in": "query", "required": is_required});
            let mut schema = field.as_object().cloned().unwrap_or_default();
            if let Some(description) = schema.shift_remove("description") {
                parameter["description"] = description;
            }
            // An `Option` has the types `[T, "null"]`, but a query can only leave a parameter out.
            if let Some(first) = field["type"].get(0) {
                schema["type"] = first.clone();
            }
            parameter["schema"] = schema.into();
            self.add_parameter(parameter);
        }
        self
    }

    fn add_parameter(&mut self, parameter: Value) {
        match &mut self.fields["parameters"] {
            Value::Array(parameters) => parameters.push(parameter),
            absent => *absent = json!([parameter]),
        }
    }
}

/// Rust's number formats, such as `uint8`, and the defaults of stored records mean nothing to a client.
fn remove_rust_details(schema: &mut Schema) {
    if let Some(keywords) = schema.as_object_mut() {
        keywords.retain(|keyword, _| !["format", "default"].contains(&keyword.as_str()));
    }
}

fn json_content(schema: Schema) -> Value {
    json!({"application/json": {"schema": schema}})
}

/// Reads a function's doc comment from its source file. `function` is a path such as `kongming::hosts::web::f`.
fn doc_comment(function: &str) -> String {
    let segments: Vec<&str> = function.split("::").collect();
    let [_crate, modules @ .., name] = &segments[..] else { panic!("{function} is not the path of a function") };
    let module = FilePath::new(env!("CARGO_MANIFEST_DIR")).join("src").join(modules.join("/"));
    let source = std::fs::read_to_string(module.with_extension("rs"))
        .or_else(|_| std::fs::read_to_string(module.join("mod.rs")))
        .unwrap_or_else(|error| panic!("cannot read the source of {function}: {error}"));
    let file =
        syn::parse_file(&source).unwrap_or_else(|error| panic!("cannot parse the source of {function}: {error}"));
    let attributes = file.items.iter().find_map(|item| match item {
        syn::Item::Fn(item) if item.sig.ident == name => Some(&item.attrs),
        _ => None,
    });
    let lines: Vec<String> = attributes.into_iter().flatten().filter_map(doc_line).collect();
    assert!(!lines.is_empty(), "{function} needs a doc comment, which becomes the summary of its route.");
    lines.join("\n")
}

fn doc_line(attribute: &syn::Attribute) -> Option<String> {
    match &attribute.meta.require_name_value().ok()?.value {
        syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(line), .. }) if attribute.path().is_ident("doc") => {
            Some(line.value().trim().to_owned())
        }
        _ => None,
    }
}

/// The type of a handler's argument. By default it adds nothing to the description of the route.
pub trait Input {
    fn describe(_: &mut Operation<'_>) {}
}

impl<T> Input for State<T> {}

impl<T> Input for ConnectInfo<T> {}

impl Input for HeaderMap {}

impl<T: JsonSchema> Input for Path<T> {
    fn describe(operation: &mut Operation<'_>) {
        // A tuple stands for several path parameters, which stay plain strings.
        let schema = operation.requests.subschema_for::<T>().to_value();
        if schema["type"] != "array" {
            operation.fields["parameters"][0]["schema"] = schema;
        }
    }
}

impl<T: JsonSchema> Input for Query<T> {
    fn describe(operation: &mut Operation<'_>) {
        operation.query::<T>();
    }
}

impl<T: JsonSchema> Input for Json<T> {
    fn describe(operation: &mut Operation<'_>) {
        let content = json_content(operation.requests.subschema_for::<T>());
        operation.fields["requestBody"] = json!({"required": true, "content": content});
    }
}

impl Input for Body {
    fn describe(operation: &mut Operation<'_>) {
        operation.fields["requestBody"] = json!({"required": true, "content": {"application/octet-stream": {}}});
    }
}

/// The type that a handler returns.
pub trait Output {
    fn describe(operation: &mut Operation<'_>);
}

impl<T: JsonSchema> Output for Json<T> {
    fn describe(operation: &mut Operation<'_>) {
        let content = json_content(operation.responses.subschema_for::<T>());
        operation.fields["responses"]["200"] = json!({"description": "OK", "content": content});
    }
}

impl Output for Response {
    fn describe(operation: &mut Operation<'_>) {
        operation.fields["responses"]["200"] = json!({"description": "OK", "content": {"*/*": {}}});
    }
}

impl<T: Output> Output for ApiResult<T> {
    fn describe(operation: &mut Operation<'_>) {
        T::describe(operation);
    }
}

impl<Headers, T: Output> Output for (Headers, T) {
    fn describe(operation: &mut Operation<'_>) {
        T::describe(operation);
    }
}

/// An async function whose arguments and result can all be described.
pub trait Handler<Arguments> {
    fn describe(operation: &mut Operation<'_>);
}

macro_rules! impl_handler {
    ($($argument:ident),+) => {
        impl<Function, Returned, $($argument: Input),+> Handler<($($argument,)+)> for Function
        where
            Function: Fn($($argument),+) -> Returned,
            Returned: Future<Output: Output>,
        {
            fn describe(operation: &mut Operation<'_>) {
                $(<$argument as Input>::describe(operation);)+
                <Returned::Output as Output>::describe(operation);
            }
        }
    };
}

impl_handler!(A);
impl_handler!(A, B);
impl_handler!(A, B, C);
impl_handler!(A, B, C, D);
