//! Progress bars. A bar is shown on standard error if that is a terminal, and is erased when the bar is dropped.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

pub fn bar() -> ProgressBar {
    let style =
        ProgressStyle::with_template("{msg} {wide_bar} {percent}%").unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::new(1000).with_style(style).with_finish(ProgressFinish::AndClear)
}

pub fn working() -> impl Fn(f64) {
    let bar = bar().with_message("Working");
    move |progress| bar.set_position((progress * 1000.0) as u64)
}
