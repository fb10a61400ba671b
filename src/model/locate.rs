//! Finds the config, tokenizer and weight files of a safetensors model, given a folder or a name on the hub.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::config::Config;
use super::hub::{self, Cache, Download, Environment};
use super::missing::{self, Missing};
use super::repository::{Damaged, Folder, Repository, Snapshot};
use super::{Access, Checkpoint, DEFAULT_MODEL, Progress, families, memory};
use crate::limits;
use crate::text::files;
use crate::token::{ConfigFiles, TokenizerFiles};

const WEIGHTS: &str = "model.safetensors";
const INDEX: &str = "model.safetensors.index.json";

pub struct ModelFiles {
    pub config: Config,
    pub tokenizer: TokenizerFiles,
    pub tokenizer_config: ConfigFiles,
    /// The paths of the model's safetensors files: a single one, or several if the weights are divided into shards.
    pub weights: Vec<PathBuf>,
}

impl ModelFiles {
    pub fn locate(spec: Checkpoint, access: Access, progress: &dyn Fn(Progress)) -> Result<Self> {
        let path = Path::new(spec.model);
        if path.is_dir() {
            return Self::from(&Folder(path)).map_err(|error| missing::explain(error, "the folder", &Folder(path)));
        }
        if path.is_file() {
            bail!("it is a file; give --model the folder that holds it, or a file whose name ends in .gguf");
        }
        ensure!(
            spec.model.matches('/').count() <= 1 && hub::is_plain_path(spec.model),
            "it is neither a folder nor a hub name such as {DEFAULT_MODEL}; give one with --model"
        );
        ensure!(hub::is_plain_path(spec.revision), "--revision takes a branch, a tag or a commit");
        Self::from_hub(spec, access, progress)
    }

    /// Returns the paths of the model's weight and tokenizer files. The config's path isn't among them, because only
    /// its parsed content is kept.
    pub fn paths(self) -> Vec<PathBuf> {
        let tokenizer = match self.tokenizer {
            TokenizerFiles::Json(json) => vec![json],
            TokenizerFiles::Bpe { vocab, merges } => vec![vocab, merges],
        };
        let ConfigFiles { template, special_tokens, added_tokens, config } = self.tokenizer_config;
        let tokenizer_config = [template, special_tokens, added_tokens, config].into_iter().flatten();
        self.weights.into_iter().chain(tokenizer).chain(tokenizer_config).collect()
    }

    fn may_have_template(&self) -> bool {
        self.tokenizer_config.config.is_some() || self.tokenizer_config.template.is_some()
    }

    /// Finds the files of a model from the hub. If the cache has all the files that are needed, no request is sent.
    /// Otherwise the files are downloaded.
    fn from_hub(spec: Checkpoint, access: Access, progress: &dyn Fn(Progress)) -> Result<Self> {
        let environment = Environment::read();
        let cache = Cache::new(&environment.cache, spec.model, spec.revision);
        let is_offline = access.offline || environment.offline;
        let lack = match Self::from(&Snapshot(&cache.known_snapshot())) {
            Err(error) if error.is::<Missing>() || error.is::<Damaged>() => error,
            Ok(files) if access.for_chat && !files.may_have_template() => {
                ensure!(
                    !is_offline,
                    "its chat template, if it has one, isn't in the cache; start once with the network"
                );
                let download = Download::new(&environment, &cache, progress)?.at_cached_commit();
                return Ok(Self { tokenizer_config: tokenizer_config(&download)?, ..files });
            }
            cached => return cached,
        };
        ensure!(
            !is_offline,
            "{lack} in the cache at {}; start once without --offline, HF_HUB_OFFLINE and TRANSFORMERS_OFFLINE",
            cache.root.display()
        );
        let download = Download::new(&environment, &cache, progress)?;
        let place = "under that name and revision, the hub";
        let files = Self::from(&download).map_err(|error| missing::explain(error, place, &download))?;
        download.finish()?;
        Ok(files)
    }

    /// Gets all of a model's files from `repository`. The weights are fetched last, for two reasons: an unsupported
    /// model is refused before that large download, and a cached copy that has the weights is sure to have the optional
    /// files too.
    pub fn from(repository: &dyn Repository) -> Result<Self> {
        let read = |path: PathBuf| files::read_text(&path, limits::JSON_BYTES);
        let mut config = families::parse_config(&read(repository.get("config.json")?.ok_or(Missing::Config)?)?)?;
        if let Some(generation) = repository.get("generation_config.json")? {
            config.add_generation_config(&read(generation)?)?;
        }
        Ok(Self {
            config,
            tokenizer: tokenizer(repository)?,
            tokenizer_config: tokenizer_config(repository)?,
            weights: weights(repository)?,
        })
    }
}

fn tokenizer(repository: &dyn Repository) -> Result<TokenizerFiles> {
    if let Some(json) = repository.get("tokenizer.json")? {
        return Ok(TokenizerFiles::Json(json));
    }
    Ok(TokenizerFiles::Bpe {
        vocab: repository.get("vocab.json")?.ok_or(Missing::Tokenizer)?,
        merges: repository.get("merges.txt")?.ok_or(Missing::Tokenizer)?,
    })
}

fn tokenizer_config(repository: &dyn Repository) -> Result<ConfigFiles> {
    Ok(ConfigFiles {
        template: repository.get("chat_template.jinja")?,
        special_tokens: repository.get("special_tokens_map.json")?,
        added_tokens: repository.get("added_tokens.json")?,
        // `tokenizer_config.json` is fetched after the tokenizer's three other optional config files, because its
        // presence in the cache is taken as proof that those files were requested too.
        config: repository.get("tokenizer_config.json")?,
    })
}

fn weights(repository: &dyn Repository) -> Result<Vec<PathBuf>> {
    #[derive(serde::Deserialize)]
    struct Index {
        weight_map: BTreeMap<String, String>,
    }
    if let Some(size) = repository.size(WEIGHTS)? {
        memory::check(size)?;
        return Ok(vec![repository.get(WEIGHTS)?.ok_or(Missing::Weights)?]);
    }
    let index = repository.get(INDEX)?.ok_or(Missing::Weights)?;
    let index: Index = serde_json::from_str(&files::read_text(&index, limits::JSON_BYTES)?).context(INDEX)?;
    let shards: BTreeSet<String> = index.weight_map.into_values().collect();
    ensure!(shards.iter().all(|shard| hub::is_plain_path(shard)), "{INDEX} names a file outside the model");
    let sizes = shards.iter().map(|shard| repository.size(shard)).collect::<Result<Vec<_>>>()?;
    memory::check(sizes.into_iter().flatten().fold(0, u64::saturating_add))?;
    shards.into_iter().map(|shard| Ok(repository.get(&shard)?.ok_or(Missing::Shard(shard))?)).collect()
}
