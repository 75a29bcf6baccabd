//! Asks an OpenAI-style `/embeddings` endpoint for vectors. An input that it refuses is retried in halves.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::json;

use super::vectors::{Signature, Vector};
use crate::kernel::{Fault, ProviderError, Service};

/// The strictest of the common servers takes ten inputs in a request.
pub const BATCH_SIZE: usize = 10;
/// This sentence's vector identifies a model and is stored. Changing it would make every index embed again.
const PROBE: &str = "Straw boats borrow arrows in the fog. 草船借箭。";
/// How many times a refused passage may be cut in two.
const MAX_HALVINGS: u32 = 3;

#[derive(Deserialize)]
struct Response {
    data: Vec<Item>,
}

#[derive(Deserialize)]
struct Item {
    #[serde(default)]
    index: usize,
    embedding: Vec<f64>,
}

pub struct Model(pub Arc<dyn Service>);

impl Model {
    async fn request(&self, inputs: &[&str]) -> Result<Vec<Vec<f64>>, ProviderError> {
        let response = self.0.call("embeddings", json!({"input": inputs, "encoding_format": "float"})).await?;
        let mut items = serde_json::from_value(response).map_or(Vec::new(), |Response { data }| data);
        items.sort_by_key(|item| item.index);
        let dimensions = items.first().map_or(0, |item| item.embedding.len());
        let has_mixed_dimensions = items.iter().any(|item| item.embedding.len() != dimensions);
        if items.len() != inputs.len() || dimensions == 0 || has_mixed_dimensions {
            let advice = "Check that documents.embedding_preset_id names an embedding model.";
            let message = format!("{} did not answer with a vector for each input. {advice}", self.0.model());
            return Err(ProviderError::new(Fault::Fatal, message));
        }
        Ok(items.into_iter().map(|item| item.embedding).collect())
    }

    fn signature_from(&self, probe: &[f64]) -> Signature {
        Signature { name: self.0.model().to_owned(), probe: Vector::new(probe) }
    }

    pub async fn signature(&self) -> Result<Signature, ProviderError> {
        Ok(self.signature_from(&self.request(&[PROBE]).await?[0]))
    }

    pub async fn query(&self, text: &str) -> Result<(Signature, Vector), ProviderError> {
        let vectors = self.request(&[PROBE, text]).await?;
        Ok((self.signature_from(&vectors[0]), Vector::new(&vectors[1])))
    }

    /// Returns for each passage its vector, or why it was refused. The whole call fails if the server is at fault.
    pub async fn passages(
        &self,
        texts: &[String],
        signature: &Signature,
    ) -> Result<Vec<Result<Vector, ProviderError>>, ProviderError> {
        let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
        let vectors = match self.request(&texts).await {
            Ok(vectors) => vectors.into_iter().map(Ok).collect(),
            Err(error) => {
                self.attribute_to_input(error).await?;
                let mut vectors = Vec::new();
                for text in texts {
                    vectors.push(match self.embed_or_halve(text, MAX_HALVINGS).await {
                        Ok(values) => Ok(values),
                        Err(error) => Err(self.attribute_to_input(error).await?),
                    });
                }
                vectors
            }
        };
        if vectors.iter().flatten().any(|values| values.len() != signature.probe.dimensions()) {
            return Err(ProviderError::new(Fault::Fatal, "the server has changed its model in the middle."));
        }
        Ok(vectors.into_iter().map(|values| values.map(|values| Vector::new(&values))).collect())
    }

    /// Returns the error as `Ok` if the input is at fault, and as `Err` if the server is. Servers word "too long" in
    /// many ways, and llama.cpp gives it the status of an outage, so the test is whether a short input still works.
    async fn attribute_to_input(&self, error: ProviderError) -> Result<ProviderError, ProviderError> {
        match error.fault {
            Fault::Overflow => Ok(error),
            Fault::Fatal | Fault::Transient { retry_after: None } if self.signature().await.is_ok() => Ok(error),
            _ => Err(error),
        }
    }

    /// Returns the vector of a text. If that is refused, it sums the vectors of the halves, so that all of it counts.
    async fn embed_or_halve(&self, text: &str, halvings: u32) -> Result<Vec<f64>, ProviderError> {
        let (head, tail) = text.split_at(text.floor_char_boundary(text.len() / 2));
        match self.request(&[text]).await {
            Err(_) if halvings > 0 && !head.is_empty() => {
                let head = Box::pin(self.embed_or_halve(head, halvings - 1)).await?;
                let tail = Box::pin(self.embed_or_halve(tail, halvings - 1)).await?;
                Ok(head.iter().zip(tail).map(|(a, b)| a + b).collect())
            }
            vectors => vectors.map(|vectors| vectors.concat()),
        }
    }
}
