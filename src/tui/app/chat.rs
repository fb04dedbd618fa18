//! The chat screen: sending, commands, and a reply as it arrives.

use pulldown_cmark::{Event as Markdown, Parser, Tag, TagEnd};

use super::dialog::Choice;
use super::draft::{editor, with_attachments};
use super::{App, Dialog, Pane, Purpose, Voice};
use crate::assistant::{Progress, Utterance};
use crate::domain::Id;
use crate::models::chat::{Piece, estimate_tokens};
use crate::text::{common_start, counted, pattern, secrets, shorten};
use crate::tui::event::{Effect, TerminalEffect};
use crate::tui::keymap::{self, Action, Binding};

impl App {
    /// The commands that start as the draft does.
    pub fn completions(&self) -> Vec<&Binding> {
        let [typed] = self.draft.editor.lines() else { return Vec::new() };
        let starts = |binding: &&Binding| {
            typed.starts_with('/') && binding.command.as_ref().is_some_and(|command| command.starts_with(typed))
        };
        self.keymap.within(keymap::CHAT).filter(starts).collect()
    }

    pub(super) fn chat_action(&mut self, action: Action, argument: &str) {
        let (draft, conversation) = (&mut self.draft, &mut self.conversation);
        let has_draft = !draft.editor.is_empty() || !draft.attachments.is_empty();
        match action {
            Action::Stop | Action::Interrupt if conversation.is_replying => self.stop(),
            Action::Retry | Action::EditLast | Action::End | Action::Quit | Action::Incognito
                if conversation.is_replying =>
            {
                self.deferred = Some(action);
                self.stop();
            }
            Action::Send => self.submit(),
            Action::Stop => conversation.follow(),
            Action::Interrupt if has_draft => draft.clear(),
            Action::DeleteOrQuit if has_draft => _ = draft.editor.delete_next_char(),
            Action::Interrupt | Action::DeleteOrQuit => self.chat_action(Action::Quit, ""),
            Action::NewLine => draft.editor.insert_newline(),
            Action::EarlierDraft | Action::LaterDraft => draft.step(action == Action::EarlierDraft),
            Action::ClearLine => _ = draft.editor.delete_line_by_head(),
            Action::UndoTyping => _ = draft.editor.undo(),
            Action::RedoTyping => _ = draft.editor.redo(),
            Action::NotSecret => draft.unmasked = !draft.unmasked,
            Action::Editor => self.ask_terminal(TerminalEffect::Editor(self.draft.text())),
            Action::Attach => self.with_argument(action, argument, Effect::Attach),
            Action::ForgetTopic => self.with_argument(action, argument, Effect::ForgetTopic),
            Action::Recall => self.with_argument(action, argument, Effect::Recall),
            Action::PageUp => conversation.scroll.pages -= 1,
            Action::PageDown => conversation.scroll.pages += 1,
            Action::EarlierReply | Action::LaterReply => conversation.select(action == Action::EarlierReply),
            Action::Unfold => conversation.is_unfolded = !conversation.is_unfolded,
            Action::NextPane if draft.text().starts_with('/') => self.complete(),
            Action::NextPane => self.focus(Some(Pane::Profile)),
            Action::Bottom => conversation.follow(),
            Action::PreviousPane => self.focus(Some(Pane::State)),
            Action::Retry | Action::EditLast if conversation.newest(Voice::User).is_none() => {
                self.remark("There is no message yet.")
            }
            Action::Retry => self.retry(),
            Action::EditLast => self.effects.push(Effect::Withdraw(conversation.thread)),
            Action::CopyReply | Action::CopyCode => self.copy(action == Action::CopyCode),
            Action::Prompt => self.show_prompt(),
            Action::Model => self.offer_providers(),
            Action::Incognito => self.toggle_incognito(),
            Action::End | Action::Quit => self.end(action == Action::Quit),
            Action::Review => self.next_review(),
            _ => {}
        }
        self.show_state();
    }

    /// Asks for the argument if none was given.
    pub(super) fn with_argument(&mut self, action: Action, argument: &str, effect: fn(String) -> Effect) {
        if !argument.is_empty() {
            return self.effects.push(effect(argument.to_owned()));
        }
        let title =
            self.keymap.bindings().iter().find(|binding| binding.action == action).map_or("", |binding| &binding.does);
        self.dialog = Some(Dialog::ask(title, "", Purpose::Argument(effect)));
    }

    fn stop(&mut self) {
        self.conversation.is_stopping = true;
        self.effects.push(Effect::Stop);
    }

    fn complete(&mut self) {
        let whole = |binding: &Binding| {
            Some(format!("{}{}", binding.command.as_ref()?, binding.argument.as_ref().map_or("", |_| " ")))
        };
        match (
            self.draft.text().strip_prefix("/attach "),
            common_start(self.completions().into_iter().filter_map(whole)),
        ) {
            (Some(path), _) => self.effects.push(Effect::CompletePath(path.to_owned())),
            (None, completed) => completed.into_iter().for_each(|command| self.draft.editor = editor(&command)),
        }
    }

    fn submit(&mut self) {
        let text = self.draft.text();
        // A path such as /etc/hosts, or a paste of several lines, is a message.
        if let Some(found) = pattern!(r"^(/[a-z]+)(?: (.*))?$").captures(text.trim()) {
            let name = if &found[1] == "/exit" { "/quit" } else { &found[1] };
            let named = self.keymap.within(keymap::CHAT).find(|binding| binding.command.as_deref() == Some(name));
            let completions = self.completions();
            let Some(action) =
                named.or(completions.first().copied().filter(|_| completions.len() == 1)).map(|binding| binding.action)
            else {
                return self.status = Some((Voice::Failure, format!("There is no command {name}. /help lists them.")));
            };
            self.draft.take();
            self.conversation.scroll.top = None;
            return self.perform(action, found.get(2).map_or("", |rest| rest.as_str().trim()));
        }
        if text.trim().is_empty() || self.is_ending {
            return;
        }
        if self.conversation.is_replying {
            return self.remark(format!(
                "A reply is still coming; {} stops it.",
                self.keymap.trigger(keymap::CHAT, Action::Stop)
            ));
        }
        let (text, attachments, unmasked) =
            (self.draft.take(), std::mem::take(&mut self.draft.attachments), std::mem::take(&mut self.draft.unmasked));
        let (whole, conversation) = (with_attachments(&text, &attachments), &mut self.conversation);
        conversation.push(Voice::User, if unmasked { text.clone() } else { secrets::mask(&text).0 });
        conversation.said.last_mut().into_iter().for_each(|said| said.attachments.clone_from(&attachments));
        conversation.unsaved = Some(text);
        if let masked @ 1.. = secrets::find(&whole).len() * usize::from(!unmasked) {
            conversation.push(
                Voice::Notice,
                format!("Masked {} before storing and sending.", counted(masked, "secret", "secrets")),
            );
        }
        self.request_reply(Some(whole), unmasked);
    }

    fn retry(&mut self) {
        let conversation = &mut self.conversation;
        conversation.replaced =
            conversation.said.split_off(conversation.newest(Voice::User).map_or(0, |asked| asked + 1));
        conversation.replaced.retain(|said| said.voice == Voice::Assistant && !said.text.trim().is_empty());
        self.request_reply(None, false);
    }

    fn request_reply(&mut self, text: Option<String>, unmasked: bool) {
        self.conversation.follow();
        self.conversation.push(Voice::Assistant, String::new());
        self.conversation.is_replying = true;
        self.effects.push(Effect::Send(Utterance { thread: self.conversation.thread, text, unmasked }));
    }

    pub(super) fn reply_progressed(&mut self, progress: Progress) {
        let conversation = &mut self.conversation;
        let (Some(asked), Some(reply)) = (conversation.newest(Voice::User), conversation.newest(Voice::Assistant))
        else {
            return;
        };
        conversation.delay = None;
        let reply = &mut conversation.said[reply];
        match progress {
            Progress::Saved => {
                conversation.is_unreviewed |= conversation.unsaved.take().is_some()
                    && conversation.thread.status == Some(crate::domain::SessionStatus::Open);
            }
            Progress::Prompted(prompt) => {
                let left_out = prompt.given.left_out;
                (conversation.tokens, conversation.is_counted) = (Some((prompt.tokens, prompt.context)), false);
                conversation.said[asked].given = Some(Box::new(prompt.given));
                if left_out > std::mem::replace(&mut conversation.left_out, left_out) {
                    let those = counted(left_out, "message", "messages");
                    conversation.push(Voice::Notice, format!("The context is full, so the model no longer sees the first {those}. It still gets your memories."));
                }
                self.show_state();
            }
            Progress::Piece(Piece::Text(text)) => reply.text += &text,
            Progress::Piece(Piece::Reasoning(text)) => reply.reasoning += &text,
            Progress::Piece(Piece::WasReasoning) => {
                (reply.reasoning, reply.id) = (std::mem::take(&mut reply.text), Id::random())
            }
            Progress::Piece(Piece::Usage(tokens)) => {
                (conversation.tokens, conversation.is_counted) =
                    (conversation.tokens.map(|(_, context)| (tokens, context)), true)
            }
            Progress::Piece(Piece::Waiting { cause, seconds }) => {
                conversation.delay = Some(format!("{cause}; trying again in {seconds} s"))
            }
            Progress::Piece(Piece::CutShort) => {
                conversation.push(Voice::Notice, "The reply reached the server's limit on its length.".to_owned())
            }
        }
    }

    pub(super) fn reply_ended(&mut self, failure: Option<String>) {
        let conversation = &mut self.conversation;
        (conversation.is_replying, conversation.delay, self.status) = (false, None, None);
        let was_stopped = std::mem::take(&mut conversation.is_stopping) && failure.is_none();
        if let Some(reply) = conversation.newest(Voice::Assistant) {
            let said = &conversation.said[reply];
            let written = if conversation.is_counted { 0 } else { estimate_tokens(&said.text) };
            conversation.tokens = conversation.tokens.map(|(used, context)| (used + written, context));
            let replaced = std::mem::take(&mut conversation.replaced);
            if said.text.trim().is_empty() && (said.reasoning.is_empty() || !replaced.is_empty()) {
                conversation.said.splice(reply..=reply, replaced);
            }
        }
        let advice = match conversation.unsaved.take() {
            Some(text) => {
                self.take_back(Some(text));
                "Your message is back in the draft".to_owned()
            }
            None => format!("{} retries", self.keymap.trigger(keymap::CHAT, Action::Retry)),
        };
        failure.into_iter().for_each(|cause| self.conversation.push(Voice::Failure, format!("{cause}. {advice}.")));
        if was_stopped {
            self.conversation.push(Voice::Notice, format!("Stopped. {advice}."));
        }
        self.effects.push(Effect::Refresh);
        self.deferred.take().into_iter().for_each(|action| self.chat_action(action, ""));
    }

    pub(super) fn withdrawn(&mut self) {
        self.take_back(None);
        if self.conversation.newest(Voice::User).is_none() {
            self.conversation = super::Conversation::new(self.conversation.is_incognito());
        }
        self.effects.push(Effect::Refresh);
    }

    /// Moves the user's last message from the conversation to the draft.
    fn take_back(&mut self, typed: Option<String>) {
        let Some(asked) = self.conversation.newest(Voice::User) else { return };
        let said = self.conversation.said.split_off(asked).swap_remove(0);
        self.draft.editor = editor(format!("{}\n{}", typed.unwrap_or(said.text), self.draft.text()).trim_end());
        self.draft.attachments.extend(said.attachments);
        self.conversation.follow();
    }

    pub(super) fn show_prompt(&mut self) {
        let conversation = &self.conversation;
        let Some((asked, given)) =
            conversation.asked().and_then(|asked| Some((asked, conversation.said[asked].given.clone()?)))
        else {
            return self.remark("No prompt is on record here. Send a message first.");
        };
        let number = conversation.said[..asked].iter().filter(|said| said.voice == Voice::User).count();
        self.effects.push(Effect::ShowPrompt(conversation.thread, number, given));
    }

    fn copy(&mut self, only_code: bool) {
        let conversation = &self.conversation;
        let Some(reply) = conversation.asked().and_then(|asked| conversation.reply_to(asked)) else {
            return self.remark("There is no reply to copy.");
        };
        let text = conversation.said[reply].text.trim();
        match &if only_code { code_blocks(text) } else { vec![text.to_owned()] }[..] {
            [] => self.remark("That reply has no code block."),
            [only] => self.copy_text(only),
            several => {
                let choices = several.iter().map(|code| {
                    (counted(code.lines().count(), "line", "lines"), shorten(code, 100), Choice::Copy(code.clone()))
                });
                self.dialog = Some(Dialog::pick("Copy which code block?", choices));
            }
        }
    }

    pub(super) fn copy_text(&mut self, text: &str) {
        // Pasted into a shell, a control character could run something.
        self.ask_terminal(TerminalEffect::Copy(crate::text::harmless(text).into_owned()));
        self.remark(format!("Sent {} to the terminal's clipboard.", counted(text.lines().count(), "line", "lines")));
    }
}

fn code_blocks(markdown: &str) -> Vec<String> {
    let (mut blocks, mut open) = (Vec::new(), None::<String>);
    for event in Parser::new(markdown) {
        match event {
            Markdown::Start(Tag::CodeBlock(_)) => open = Some(String::new()),
            Markdown::Text(text) => open.iter_mut().for_each(|code| *code += &text),
            Markdown::End(TagEnd::CodeBlock) => blocks.extend(open.take().map(|code| code.trim_end().to_owned())),
            _ => {}
        }
    }
    blocks
}
