//! `cellpilot permit` gives, lists and ends a server's permits.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{
    cli::{
        CommandResult, Unusable,
        args::{NewPermit, PermitChange},
        console::{
            Console,
            backend::{Backend, Remote},
            needs_person,
        },
        output::{print, print_data, review::review, tell},
    },
    messages::{Command, PermitConsent, PermitTerms, Permits, Refusal},
    queue::{Coverage, Target, read_bounds},
    text,
};

pub fn permit(remote: Remote, change: &PermitChange, as_json: bool) -> CommandResult {
    let mut console = Console::start(Backend::Server(remote), false)?;
    let command = match change {
        PermitChange::List => None,
        PermitChange::End { number } => Some(Command::EndPermit(*number)),
        PermitChange::Add(new) => {
            let Ok(state) = console.connect() else { return Ok(false) };
            let consent = show(new, &state.plan.target)?;
            if (!new.yes || needs_person(&consent.findings))
                && !console.confirm("Give this permit?", |_| true).unwrap_or(false)
            {
                tell("No permit was given. Answer at a terminal, or pass --yes.");
                return Ok(false);
            }
            Some(Command::GivePermit(Box::new(consent)))
        }
    };
    if let Some(command) = command
        && let Err(refusal) = console.take_control().and_then(|()| Ok(console.client.ask::<()>(command)?))
    {
        tell(refusal);
        return Ok(false);
    }
    list(&console.close().state.permits, as_json);
    Ok(true)
}

/// Shows all that the permit would allow, and returns the consent to just that.
fn show(new: &NewPermit, target: &Target) -> Result<PermitConsent, Unusable> {
    let typed =
        new.bound.iter().map(|flag| flag.split_once('=').ok_or(format!("--bound {flag}: write it as NAME=BOUNDS")));
    let bounds = read_bounds(&new.protocol, typed.collect::<Result<Vec<_>, _>>()?, target)?;
    let coverage = Coverage::of(&new.protocol, &bounds, target)?;
    let until = Timestamp::now().checked_add(new.lasts).map_err(|_| Refusal::PermitOutOfLimits)?;
    tell("The steps, with the lowest values:");
    review(&coverage.example).into_iter().for_each(tell);
    for case in &coverage.cases {
        tell(case.heading());
        case.steps.iter().for_each(|step| tell(format_args!("    {step}")));
    }
    coverage.bounds_in_words().iter().for_each(|bound| tell(format_args!("Allowed: {bound}")));
    let (times, end) = (text::count(new.runs as usize, "time"), text::local_time(&until.to_string()));
    tell(format_args!("{} may run this {times} without asking, until {end}, even if nobody is watching.", new.client));
    let terms =
        PermitTerms { protocol: new.protocol.clone(), client: new.client.clone(), bounds, runs: new.runs, until };
    Ok(PermitConsent { terms, digest: coverage.digest, findings: coverage.example.findings })
}

fn list(permits: &Permits, as_json: bool) {
    if as_json {
        return print_data(Value::from_iter(permits.live.iter().map(|permit| {
            let PermitTerms { protocol, client, until, .. } = &permit.terms;
            json!({
                "number": permit.id, "protocol": protocol, "client": client, "bounds": permit.bounds,
                "runs_left": permit.runs_left, "until": until.to_string(), "given_by": permit.given_by,
                "digest": permit.digest.to_string(),
            })
        })));
    }
    permits.live.iter().for_each(|permit| print(format_args!("{:>6}  {}", permit.id, permit.in_words())));
    if permits.live.is_empty() {
        tell(format!("No permit is live. {}", permits.last_end.as_deref().unwrap_or_default()).trim_end());
    }
}
