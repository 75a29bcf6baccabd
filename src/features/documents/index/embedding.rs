//! Asks an OpenAI-style `/embeddings` endpoint for vectors, and finds a way round what it refuses.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::json;

use super::vectors::{Signature, Vector};
use crate::kernel::{Fault, ProviderError, Service};

/// The strictest of the common servers takes ten inputs in a request.
pub const BATCH: usize = 10;
/// Its vector is stored, so another sentence would make every index embed again.
const PROBE: &str = "Straw boats borrow arrows in the fog. 草船借箭。";
/// How often a passage that is refused is cut in two.
const HALVINGS: u32 = 3;

#[derive(Deserialize)]
struct Answer {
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
        let answer = self.0.call("embeddings", json!({"input": inputs, "encoding_format": "float"})).await?;
        let mut items = serde_json::from_value(answer).map_or(Vec::new(), |Answer { data }| data);
        items.sort_by_key(|item| item.index);
        let dimensions = items.first().map_or(0, |item| item.embedding.len());
        if items.len() != inputs.len() || dimensions == 0 || items.iter().any(|it| it.embedding.len() != dimensions) {
            let advice = "Check that documents.embedding_preset_id names an embedding model.";
            let message = format!("{} did not answer with a vector for each input. {advice}", self.0.model());
            return Err(ProviderError::new(Fault::Fatal, message));
        }
        Ok(items.into_iter().map(|item| item.embedding).collect())
    }

    fn sign(&self, probe: &[f64]) -> Signature {
        Signature { name: self.0.model().to_owned(), probe: Vector::new(probe) }
    }

    pub async fn signature(&self) -> Result<Signature, ProviderError> {
        Ok(self.sign(&self.request(&[PROBE]).await?[0]))
    }

    pub async fn query(&self, text: &str) -> Result<(Signature, Vector), ProviderError> {
        let made = self.request(&[PROBE, text]).await?;
        Ok((self.sign(&made[0]), Vector::new(&made[1])))
    }

    /// A vector for each passage, or why it was refused. It fails as a whole if the server does.
    pub async fn passages(
        &self,
        texts: &[String],
        signature: &Signature,
    ) -> Result<Vec<Result<Vector, ProviderError>>, ProviderError> {
        let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
        let made = match self.request(&texts).await {
            Ok(made) => made.into_iter().map(Ok).collect(),
            Err(error) => {
                self.blame_input(error).await?;
                let mut made = Vec::new();
                for text in texts {
                    made.push(match self.in_halves(text, HALVINGS).await {
                        Ok(values) => Ok(values),
                        Err(error) => Err(self.blame_input(error).await?),
                    });
                }
                made
            }
        };
        if made.iter().flatten().any(|values| values.len() != signature.probe.dimensions()) {
            return Err(ProviderError::new(Fault::Fatal, "the server has changed its model in the middle."));
        }
        Ok(made.into_iter().map(|values| values.map(|values| Vector::new(&values))).collect())
    }

    /// Servers word "too long" in many ways, and llama.cpp gives it the status of an outage. So the input is to
    /// blame, and the error is `Ok`, if the server still takes a short one.
    async fn blame_input(&self, error: ProviderError) -> Result<ProviderError, ProviderError> {
        match error.fault {
            Fault::Overflow => Ok(error),
            Fault::Fatal | Fault::Transient { retry_after: None } if self.signature().await.is_ok() => Ok(error),
            _ => Err(error),
        }
    }

    /// The vector of a text, or else the sum of those of its halves, so that all of it counts.
    async fn in_halves(&self, text: &str, halvings: u32) -> Result<Vec<f64>, ProviderError> {
        let (head, tail) = text.split_at(text.floor_char_boundary(text.len() / 2));
        match self.request(&[text]).await {
            Err(_) if halvings > 0 && !head.is_empty() => {
                let head = Box::pin(self.in_halves(head, halvings - 1)).await?;
                let tail = Box::pin(self.in_halves(tail, halvings - 1)).await?;
                Ok(head.iter().zip(tail).map(|(a, b)| a + b).collect())
            }
            made => made.map(|made| made.concat()),
        }
    }
}
