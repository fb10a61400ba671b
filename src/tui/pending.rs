//! Prompts and files that wait for the model.

use super::app::App;
use super::work::Pending;
use crate::exploration::{Exploration, Input, ModelIdentity};

impl App {
    pub fn needs_model(&self) -> bool {
        match &self.work.pending {
            Some(Pending::Prompt(input)) => !matches!(input, Input::Typed(_)),
            Some(Pending::File(exploration, _)) => exploration.needs_model(),
            None => self.work.source().scorer.needs_model(),
        }
    }

    pub(super) fn set_prompt(&mut self, input: Input) {
        self.halt();
        let waiting = self.work.wait_for(input);
        self.work.is_real |= self.attempt(waiting).is_some();
    }

    pub(super) fn show_pending(&mut self) {
        if self.model_info().is_none() && self.needs_model() {
            return;
        }
        match self.work.pending.take() {
            None => {}
            Some(Pending::Prompt(input)) => self.show_prompt(&input),
            Some(Pending::File(file, prompt)) => {
                self.show_file(*file);
                prompt.into_iter().for_each(|prompt| self.set_prompt(prompt));
                self.show_pending();
            }
        }
    }

    fn show_prompt(&mut self, input: &Input) {
        let Some(read) = input.read(self.model_info().map(|info| &info.tokenizer), self.work.arithmetic()) else {
            return;
        };
        match read.and_then(|(prompt, warning)| Ok((self.work.tree.add_prompt(&prompt)?, warning))) {
            Ok((end, warning)) => {
                self.work.go(end);
                self.work.warning = warning.map(|warning| (end, warning));
            }
            Err(error) => self.reject_prompt(input, &error),
        }
    }

    fn show_file(&mut self, mut file: Exploration) {
        match self
            .model_info()
            .map_or(Ok(None), |info| file.adopt(ModelIdentity::new(&self.setup.spec, Some(info)), info))
        {
            Ok(notice) => {
                // Figures from other weights would overwrite the file's own, so ask first.
                self.work.file = self.work.file.take().filter(|_| notice.is_none());
                notice.into_iter().for_each(|notice| self.inform(notice));
                (self.work.tree, self.work.cursor, self.work.origin) = (file.tree, file.cursor, file.origin);
                self.work.as_opened = Some((self.settings(), file.cursor));
            }
            Err(error) => {
                self.work.file = None;
                self.complain(error.context("can't open the exploration, which stays untouched"));
            }
        }
    }
}
