//! The newer families through the commands, from safetensors and from GGUF.

use serde_json::json;

use crate::converted::{self, FAMILIES};
use crate::sandbox::{Sandbox, list};

/// Copies a family's folder and its GGUF file into the sandbox, as `model` and `model.gguf`.
pub fn with_family(family: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    for file in ["config.json", "model.safetensors", "tokenizer.json"] {
        sandbox.write(&format!("model/{file}"), std::fs::read(converted::path(family).join(file)).unwrap());
    }
    sandbox.write("model.gguf", std::fs::read(converted::path(&format!("{family}.gguf"))).unwrap());
    sandbox
}

#[test]
fn each_family_has_layers_precisions_schemas_a_verdict_and_saved_work() {
    for family in FAMILIES {
        let sandbox = with_family(family);
        let config: serde_json::Value = serde_json::from_str(&sandbox.read("model/config.json")).unwrap();
        let depth = &config.get("text_config").unwrap_or(&config)["num_hidden_layers"];
        sandbox.write("prompts.txt", "one\ntwo\n");
        sandbox.write("schema.json", json!({ "enum": ["yes", "no"] }).to_string());
        for (model, precision) in [("model", "f16"), ("model.gguf", "ggml")] {
            let json = |command: &str| sandbox.json(&format!("{command} --model {model}"));
            assert_eq!(*depth, list(&json("layers the")["layers"]).len(), "{family}");
            let mean_kl = json(&format!("diff 'he sat on the mat' --versus {precision}"))["mean_kl"].as_f64().unwrap();
            assert!(mean_kl > 0.0 && mean_kl < 0.05, "{family}: {mean_kl}");
            let reply = json("generate the -t 0 --schema schema.json")["text"].take();
            assert!(reply == "\"yes\"" || reply == "\"no\"", "{family}: {reply}");
            assert!(json("ties the -n 6")["margin"]["verdict"].is_string(), "{family}");
            let audit = format!("audit prompts.txt -n 3 --model {model}");
            sandbox.ok(&format!("{audit} --save {precision}.json"));
            sandbox.ok(&format!("export {precision}.json -o {precision}-report.json"));
            sandbox.ok(&format!("{audit} --against {precision}-report.json --fail-on changed"));
        }
    }
}

#[test]
fn a_model_that_thinks_first_says_so_and_gets_no_schema_inside_its_thinking() {
    let sandbox = with_family("qwen3_5");
    let template = "{{ messages[0].content }}<think>\n{% if enable_thinking is false %}\n</think>\n{% endif %}";
    sandbox.write("model/chat_template.jinja", template);
    sandbox.write("schema.json", json!({ "enum": ["yes", "no"] }).to_string());
    sandbox.says(0, "next Hi --chat --model model", "The model thinks first");

    let generate = "generate Hi --chat --model model -t 0 --schema schema.json";
    let output = sandbox.command(generate).output().unwrap();
    assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains("add --think off"));
    let reply = sandbox.json(&format!("{generate} --think off"))["text"].take();
    assert!(reply == "\"yes\"" || reply == "\"no\"", "{reply}");
}
