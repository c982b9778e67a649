//! A tokenizer and an ONNX network: texts in, unit vectors out.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use rten::{Model, ModelOptions, NodeId, RunOptions, ThreadPool};
use rten_tensor::{NdTensor, prelude::*};
use sha2::{Digest, Sha256};
use tokenizers::{Tokenizer, TruncationParams};

use super::{
    Embedding,
    fetch::Files,
    recipe::{Pooling, Recipe, Side},
};

const MOST_TOKENS: usize = 192;
/// Enough for `MOST_TOKENS`; the tokenizer would otherwise read all of a long text before cutting it.
const MOST_BYTES: usize = 2_000;

/// Unrelated sentences, whose mean is what an encoder says about any text at all.
const PROBES: [&str; 12] = [
    "The river froze early that winter.",
    "how do i boil an egg",
    "Shares fell three percent on Monday.",
    "My cat sleeps on the radiator",
    "Who won the match last night?",
    "Fold the paper along the dotted line.",
    "she plays the cello beautifully",
    "Copper conducts heat well.",
    "We should paint the fence green!",
    "Is there a night train to Vienna?",
    "The jury reached no verdict.",
    "thanks, see you at the wedding",
];

#[derive(Clone, Copy)]
enum Feed {
    Tokens,
    Mask,
    Segments,
}

pub(super) struct Network {
    tokenizer: Tokenizer,
    model: Model,
    inputs: Vec<(NodeId, Feed)>,
    output: NodeId,
    pub recipe: Recipe,
    /// Subtracted from every vector; empty for none.
    centre: Vec<f32>,
    /// Differs whenever the vector of a text, with its prefix, would.
    pub fingerprint: String,
}

/// Runs `work` with a pool of one thread. For short texts, a core each is faster than all cores on each text.
pub(super) fn on_one_thread<T: Send>(work: impl FnOnce(&Arc<ThreadPool>) -> T + Send) -> T {
    let pool = Arc::new(ThreadPool::with_num_threads(1));
    pool.run(|| work(&pool))
}

impl Network {
    /// Some encoders put all texts close together. `centred` spreads them as the default one does by itself.
    pub fn load(files: Files, centred: bool) -> Result<Network> {
        let hash = Sha256::new().chain_update(&files.network).chain_update(&files.tokenizer).finalize();
        // Not `from_bytes`: that is generic, and would have this crate compile the whole parser again.
        let definition = str::from_utf8(&files.tokenizer).context("tokenizer.json")?;
        let mut tokenizer = definition.parse::<Tokenizer>().map_err(|e| anyhow!("tokenizer.json: {e}"))?;
        let truncation = TruncationParams { max_length: MOST_TOKENS, ..TruncationParams::default() };
        tokenizer.with_padding(None).with_truncation(Some(truncation)).map_err(|e| anyhow!("tokenizer.json: {e}"))?;
        let model = ModelOptions::with_all_ops().prepack_weights(true).load(files.network)?;
        let inputs = model.input_ids().iter().map(|&id| {
            let feed = match model.node_info(id).and_then(|node| node.name()).unwrap_or_default() {
                "input_ids" => Feed::Tokens,
                "attention_mask" => Feed::Mask,
                "token_type_ids" => Feed::Segments,
                other => bail!("the network wants an input `{other}`, which a text encoder does not have"),
            };
            Ok((id, feed))
        });
        let inputs = inputs.collect::<Result<_>>()?;
        let output = model.find_node("sentence_embedding").or(model.output_ids().first().copied());
        let output = output.context("the network has no output")?;
        let recipe = Recipe::read(&files.pooling, &files.prompts)?;
        let mut fingerprint = format!("{}-{MOST_TOKENS}-{centred}", hex::encode(hash));
        if recipe.pooling != Pooling::Mean {
            fingerprint = format!("{fingerprint}-{:?}", recipe.pooling);
        }
        let mut network = Network { tokenizer, model, inputs, output, recipe, centre: Vec::new(), fingerprint };
        if centred {
            let probes = PROBES.map(|probe| network.recipe.prefixed(Side::Query, probe));
            let probes: Vec<_> =
                on_one_thread(|pool| probes.iter().map(|probe| network.embed(probe, pool)).collect::<Result<_>>())?;
            let mean = |axis| probes.iter().map(|probe| probe[axis]).sum::<f32>() / probes.len() as f32;
            network.centre = (0..probes[0].len()).map(mean).collect();
        }
        Ok(network)
    }

    /// One text a run, on purpose. An int8 network scales its activations over the whole tensor, so in a batch
    /// one customer's text would change another's vector; and with packed weights a batch is hardly faster.
    pub fn embed(&self, text: &str, pool: &Arc<ThreadPool>) -> Result<Embedding> {
        let text = &text[..text.floor_char_boundary(MOST_BYTES)];
        let encoding = self.tokenizer.encode_fast(text, true).map_err(|error| anyhow!(error))?;
        let tokens = encoding.get_ids();
        let inputs = self.inputs.iter().map(|&(id, feed)| {
            let values = NdTensor::from_fn([1, tokens.len()], |[_, at]| match feed {
                Feed::Tokens => tokens[at] as i32,
                Feed::Mask => 1,
                Feed::Segments => 0,
            });
            (id, values.into())
        });
        let mut options = RunOptions::default();
        options.thread_pool = Some(pool.clone());
        let [output] = self.model.run_n(inputs.collect(), [self.output], Some(options))?;
        let output = output.into_tensor::<f32>().context("the network's output is not floating-point")?;
        let ([1, width @ (1..)] | [1, _, width @ (1..)]) = *output.shape() else {
            bail!("the network's output is not a vector for each text or token");
        };
        let mut vector = self.recipe.pooling.apply(&output.into_data(), width);
        normalise(&mut vector);
        vector.iter_mut().zip(&self.centre).for_each(|(value, centre)| *value -= centre);
        normalise(&mut vector);
        Ok(vector.into())
    }
}

fn normalise(vector: &mut [f32]) {
    let length = vector.iter().map(|value| value * value).sum::<f32>().sqrt();
    vector.iter_mut().for_each(|value| *value = if length.is_normal() { *value / length } else { 0.0 });
}
