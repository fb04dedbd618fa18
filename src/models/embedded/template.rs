//! A model's own Jinja chat template, rendered as Hugging Face's libraries render it.

use anyhow::{Context, Result};
use minijinja::{Environment, Error, ErrorKind, context};

use crate::domain::Role;
use crate::models::chat::Turn;

pub struct Template {
    environment: Environment<'static>,
    bos_token: String,
    eos_token: String,
}

impl Template {
    pub fn new(source: String, bos_token: String, eos_token: String) -> Result<Self> {
        let mut environment = Environment::new();
        environment.set_trim_blocks(true);
        environment.set_lstrip_blocks(true);
        environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        environment.add_function("raise_exception", |message: String| {
            Err::<String, _>(Error::new(ErrorKind::InvalidOperation, message))
        });
        environment.add_template_owned("chat", source).context("cannot read its chat template")?;
        Ok(Self { environment, bos_token, eos_token })
    }

    pub fn render(&self, turns: &[Turn]) -> Result<String> {
        let template = self.environment.get_template("chat")?;
        let render = |messages: &[Turn]| {
            template.render(context! { messages, add_generation_prompt => true, bos_token => self.bos_token, eos_token => self.eos_token })
        };
        let rendered = render(turns).or_else(|error| match turns {
            // Some templates have no system role.
            [system, first, rest @ ..] if system.role == Role::System => {
                render(&[&[Turn::new(first.role, format!("{}\n\n{}", system.content, first.content))], rest].concat())
            }
            _ => Err(error),
        });
        rendered.context("the model's chat template refused the conversation")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_template_without_a_system_role_still_gets_the_instructions() {
        let source = "{{ bos_token }}{% for m in messages %}{% if m.role == 'system' %}{{ raise_exception('no') }}{% endif %}[{{ m.content.strip() }}]{% endfor %}";
        let template = Template::new(source.into(), "<s>".into(), String::new()).unwrap();
        assert_eq!(
            template.render(&[Turn::new(Role::System, "Be brief."), Turn::new(Role::User, "Hi ")]).unwrap(),
            "<s>[Be brief.\n\nHi]"
        );
    }
}
