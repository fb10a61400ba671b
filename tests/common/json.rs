//! Comparing JSON with what an earlier version wrote.

use serde_json::Value;

/// `now` holds all that `pinned` does, and may have more fields. The last digits of a fraction may
/// differ, as they come from the system's `exp`.
#[track_caller]
pub fn assert_holds(now: &Value, pinned: &Value, path: &str) {
    match (now, pinned) {
        (Value::Object(now), Value::Object(pinned)) => {
            for (name, pinned) in pinned {
                let Some(now) = now.get(name) else { panic!("{path}/{name} is gone") };
                assert_holds(now, pinned, &format!("{path}/{name}"));
            }
        }
        (Value::Array(now), Value::Array(pinned)) => {
            assert_eq!(now.len(), pinned.len(), "the length of {path}");
            for (index, pinned) in pinned.iter().enumerate() {
                assert_holds(&now[index], pinned, &format!("{path}/{index}"));
            }
        }
        _ => match now.as_f64().zip(pinned.as_f64()).filter(|_| now.is_f64() && pinned.is_f64()) {
            Some((now, pinned)) => assert!((now - pinned).abs() <= 1e-11, "{path}: {now} was {pinned}"),
            None => assert_eq!(now, pinned, "{path}"),
        },
    }
}
