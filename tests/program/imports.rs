//! Imports run one way, in the order in which a `mod.rs` lists its modules.

use std::path::{Path, PathBuf};

fn rust_files(path: &Path) -> Vec<PathBuf> {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| rust_files(&entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter(Some(path.with_extension("rs")).filter(|file| file.is_file())),
    }
}

/// The names that follow `prefix` in the code of a file, alone or in braces.
fn names_after<'a>(code: &'a str, prefix: &str) -> Vec<&'a str> {
    let is_name = |c: char| c.is_alphanumeric() || c == '_';
    let names = |rest: &'a str| match rest.strip_prefix('{') {
        Some(group) => group.split('}').next().unwrap().split(|c| !is_name(c)).collect(),
        None => Vec::from_iter(rest.split(|c| !is_name(c)).next()),
    };
    code.split(prefix).skip(1).flat_map(names).collect()
}

#[test]
fn no_module_uses_one_that_is_listed_below_it() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let is_ordered = |file: &&PathBuf| {
        file.ends_with("mod.rs") && std::fs::read_to_string(file).unwrap().contains("uses only those listed above")
    };
    let files = rust_files(&source);
    let name =
        |file: &PathBuf| file.parent().unwrap().strip_prefix(&source).unwrap().to_string_lossy().replace('\\', "/");
    let folders: Vec<String> = files.iter().filter(is_ordered).map(name).chain([String::new()]).collect();
    assert!(folders.iter().any(|folder| folder == "session/screens"));
    for folder in &folders {
        let list = source.join(folder).join(if folder.is_empty() { "lib.rs" } else { "mod.rs" });
        let list = std::fs::read_to_string(list).unwrap();
        let modules: Vec<&str> =
            names_after(&list, "mod ").into_iter().filter(|name| !name.starts_with("test")).collect();
        assert!(modules.len() >= 2, "{folder}");
        let absolute = format!("crate/{folder}/").replace("//", "/").replace('/', "::");
        for (index, module) in modules.iter().enumerate() {
            let files = rust_files(&source.join(folder).join(module));
            assert!(!files.is_empty(), "{folder}/{module}");
            for file in
                files.iter().filter(|file| !file.strip_prefix(&source).unwrap().to_string_lossy().contains("tests"))
            {
                let text = std::fs::read_to_string(file).unwrap();
                let code = text.split("\nmod tests {").next().unwrap();
                let is_sibling =
                    file.parent() == Some(&source.join(folder)) || file.ends_with(format!("{module}/mod.rs"));
                let mut used = names_after(code, &absolute);
                used.extend(names_after(if is_sibling { code } else { "" }, "super::"));
                let below = used.iter().find(|name| modules[index + 1..].contains(name));
                assert!(below.is_none(), "{} uses {below:?}", file.display());
            }
        }
    }
}

#[test]
fn only_the_terminals_front_end_uses_the_terminals_libraries() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    for file in
        ["view", "session", "drawing", "page", "report"].iter().flat_map(|folder| rust_files(&source.join(folder)))
    {
        let code = std::fs::read_to_string(&file).unwrap();
        assert!(!code.contains("ratatui") && !code.contains("crossterm"), "{}", file.display());
    }
}
