//! `cellpilot token` makes, lists and revokes the tokens in this computer's data folder. A running server picks up the
//! changes.

use std::path::Path;

use serde_json::{Value, json};

use crate::{
    cli::{
        CommandResult,
        args::TokenChange,
        output::{print, print_data, tell},
    },
    server::TokenFile,
    text,
};

pub fn token(home: &Path, change: &TokenChange, as_json: bool) -> CommandResult {
    let tokens = TokenFile::of(home);
    match change {
        TokenChange::Add { name, role } => {
            let token = tokens.add(name, *role)?;
            print_data(if as_json {
                json!({"name": name, "role": role.name(), "token": token}).to_string()
            } else {
                token
            });
            tell(format_args!("This is the only time that it is shown. {name} puts it in CELLPILOT_TOKEN."));
        }
        TokenChange::List if as_json => {
            let listed = tokens.list()?.into_iter();
            print_data(Value::from_iter(
                listed.map(|it| json!({"name": it.name, "role": it.role.name(), "made_at": it.made_at})),
            ));
        }
        TokenChange::List => {
            let listed = tokens.list()?;
            if listed.is_empty() {
                tell("There are no tokens.");
            }
            for token in listed {
                print(format_args!("{:8}  {}  {}", token.role.name(), text::local_time(&token.made_at), token.name));
            }
        }
        TokenChange::Revoke { name } => {
            tokens.revoke(name)?;
            tell(format_args!("The token of {name} is revoked, and its connections end."));
        }
    }
    Ok(true)
}
