//! Encodes a submission for its way from a client to `serve`. Whatever a peer sends is checked when it is decoded.

use std::collections::HashMap;
use std::io::{self, BufRead};
use std::path::Path;
use std::sync::Arc;

use hipsweep_kernels::input::blob::Blob;
use hipsweep_kernels::model::error::{InputError, Place};
use hipsweep_kernels::model::settings::{MAX_SAMPLES, Settings};
use hipsweep_kernels::model::value::{Row, Variant};
use hipsweep_proto::messages::Malformed;
use hipsweep_proto::v1;
use itertools::Itertools;

use serde::de::DeserializeOwned;
use serde_json::json;

use super::wire_blobs::{self, EncodedMessage};
use super::{Placement, Plan, PlannedBench, SearchTerms, Shipment, Submission, decode_space, encode_space};
use crate::record::{BenchName, TaggedShape};

/// The numbers of the fields named `blobs` in `sweeps.proto`.
const BLOBS_OF_A_CASE: u32 = 2;
const BLOBS_OF_A_SUBMISSION: u32 = 7;

impl From<&Shipment> for v1::Bench {
    fn from(Shipment { manifest, files, reference_params, library }: &Shipment) -> Self {
        let files = files.iter().map(|(path, blob)| v1::File { path: path.clone(), hash: blob.hash.clone() }).collect();
        let reference_params = Some(reference_params.clone().into());
        Self { manifest: manifest.clone(), files, reference_params, library: library.clone(), ..Self::default() }
    }
}

impl PlannedBench {
    /// Encodes a `v1::StoredCase`.
    pub fn stored_case(&self, variant: usize, shape: usize) -> EncodedMessage {
        let case = v1::StoredCase {
            bench: Some((&self.shipment).into()),
            blobs: Vec::new(),
            shape: Some(self.shapes[shape].shape.clone().into()),
            variant: Some(encode_variant(&self.variants[variant])),
        };
        EncodedMessage::new(&case, BLOBS_OF_A_CASE, self.shipment.files.values().cloned().collect())
    }
}

fn encode_variant(variant: &Variant) -> v1::Variant {
    v1::Variant {
        name: variant.name.clone(),
        params: Some(variant.params.clone().into()),
        yardstick: variant.is_yardstick,
    }
}

fn place() -> Place {
    Place::whole("the submission")
}

impl Submission {
    pub fn encode(&self) -> EncodedMessage {
        let Placement { on, each_device, wait_for } = self.placement.clone();
        let submission = v1::Submission {
            name: self.plan.name.clone(),
            label: self.label.clone(),
            settings: Some(self.settings.into()),
            placement: Some(v1::Placement { on, each_device, wait_for: wait_for.try_into().unwrap_or(u32::MAX) }),
            origin_json: json!(self.origin).to_string(),
            gate_json: serde_json::to_string(&self.terms).unwrap_or_default(),
            search_json: self.search.as_ref().map(|terms| json!(terms).to_string()),
            benches: self.plan.benches.iter().map(encode_bench).collect(),
            blobs: Vec::new(),
        };
        EncodedMessage::new(&submission, BLOBS_OF_A_SUBMISSION, self.plan.blobs().into_values().collect())
    }

    /// Large files are kept in `folder`.
    pub fn decode(encoded: impl BufRead, folder: &Path) -> anyhow::Result<Self> {
        match wire_blobs::decode(encoded, BLOBS_OF_A_SUBMISSION, folder) {
            Ok((sent, blobs)) => Ok(Self::checked(sent, blobs)?),
            Err(why) if why.kind() == io::ErrorKind::InvalidData => Err(place().error(why).into()),
            Err(why) => Err(anyhow::Error::from(why).context("cannot take the submission")),
        }
    }

    fn checked(sent: v1::Submission, blobs: Vec<Blob>) -> Result<Self, InputError> {
        let blobs = blobs.into_iter().map(|blob| (blob.hash.clone(), blob)).collect();
        let benches: Result<Vec<_>, _> = sent.benches.into_iter().map(|bench| decode_bench(bench, &blobs)).collect();
        let benches = benches.map_err(|why| place().error(why))?;
        let search: Option<SearchTerms> = sent.search_json.as_deref().map(decode_json).transpose()?;
        let is_searchable =
            |bench: &PlannedBench| bench.variants.len() <= 1 && bench.variants.iter().all(|one| one.is_yardstick);
        let fits = |bench: &PlannedBench| {
            if search.is_some() { bench.space.is_some() && is_searchable(bench) } else { bench.space.is_none() }
        };
        if !benches.iter().all(fits) || search.as_ref().is_some_and(|terms| !terms.budget.is_valid()) {
            return Err(
                place().error("a search needs a budget above zero, and a space in place of each bench's variants")
            );
        }
        let plan = Plan::new(sent.name, benches)?;
        if plan.contests.is_empty()
            || plan.contests.iter().any(|contest| contest.yardstick == Some(contest.singles.start))
        {
            return Err(place().error("a sweep needs a shape, and a variant that is not a yardstick"));
        }
        let settings = Settings::from(sent.settings.unwrap_or_default());
        if settings.samples.is_some_and(|count| !(1..=MAX_SAMPLES).contains(&count)) {
            return Err(place().error(format!("a case takes from 1 to {MAX_SAMPLES} samples")));
        }
        let v1::Placement { on, each_device, wait_for } = sent.placement.unwrap_or_default();
        let placement = Placement { on, each_device, wait_for: wait_for as usize };
        let (origin, terms) = (decode_json(&sent.origin_json)?, decode_json(&sent.gate_json)?);
        Ok(Self { plan, settings, label: sent.label, placement, origin, terms, build_only: false, search })
    }
}

fn decode_json<T: DeserializeOwned>(json: &str) -> Result<T, InputError> {
    serde_json::from_str(if json.is_empty() { "{}" } else { json }).map_err(|why| place().error(why))
}

fn encode_bench(bench: &PlannedBench) -> v1::SubmittedBench {
    let (BenchName { bench: name, group, kernel }, row) = ((*bench.name).clone(), |row: &Row| Some(row.clone().into()));
    let shapes = bench.shapes.iter().map(|one| v1::TaggedShape { shape: row(&one.shape), tags: row(&one.tags) });
    let variants = bench.variants.iter().map(|one| encode_variant(one));
    let (shipment, shapes, variants) = (Some((&bench.shipment).into()), shapes.collect(), variants.collect());
    let space_json = bench.space.as_deref().map(encode_space);
    v1::SubmittedBench { name, group, kernel, base: bench.is_base, shipment, shapes, variants, space_json }
}

fn decode_bench(sent: v1::SubmittedBench, blobs: &HashMap<String, Blob>) -> Result<PlannedBench, Malformed> {
    let row = |row: Option<v1::Row>| Row::try_from(row.unwrap_or_default());
    let v1::Bench { manifest, files, reference_params, library, .. } = sent.shipment.unwrap_or_default();
    let files = files.into_iter().map(|file| Some((file.path, blobs.get(&file.hash)?.clone()))).collect::<Option<_>>();
    let shapes =
        sent.shapes.into_iter().map(|one| Ok(Arc::new(TaggedShape { shape: row(one.shape)?, tags: row(one.tags)? })));
    if !sent.variants.iter().map(|variant| &variant.name).all_unique() {
        return Err(Malformed("names for its variants"));
    }
    let variants = sent
        .variants
        .into_iter()
        .map(|one| Ok(Arc::new(Variant { name: one.name, params: row(one.params)?, is_yardstick: one.yardstick })));
    Ok(PlannedBench {
        name: Arc::new(BenchName { bench: sent.name, group: sent.group, kernel: sent.kernel }),
        is_base: sent.base,
        shipment: Shipment {
            manifest,
            files: files.ok_or(Malformed("content for a file"))?,
            reference_params: row(reference_params)?,
            library,
        },
        shapes: shapes.try_collect()?,
        variants: variants.try_collect()?,
        space: sent.space_json.map(|json| decode_space(&json, &place())).transpose().map_err(|_| Malformed("space"))?,
        place: place(),
    })
}
