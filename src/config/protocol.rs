//! The protocols in which a provider can be spoken to, and the headers that can carry its key.

use crate::system::text::choices;

choices!(Protocol { Chat = "openai", Anthropic = "anthropic", Responses = "openai-responses" });
choices!(KeyHeader { XApiKey = "x-api-key", Bearer = "authorization-bearer" });
