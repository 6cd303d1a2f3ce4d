//! Every test, in one binary so that it links once.

mod admission;
mod agent;
mod agent_window;
mod aiming;
mod alerts;
mod camera;
mod chats;
mod checks;
mod cli;
mod clock;
mod continuing;
mod control;
mod deck_guards;
mod deck_window;
mod declared;
#[cfg(feature = "ros")]
mod declared_ros;
mod descriptions;
mod dialogs;
mod docs;
mod doubt;
#[cfg(feature = "ros")]
mod doubt_ros;
mod editing;
mod editor;
mod eval;
mod gate;
#[cfg(all(feature = "ros", unix))]
mod guards_ros;
mod halted_lists;
mod history;
mod honoured;
mod identity;
#[cfg(feature = "ros")]
mod identity_ros;
mod inner_steps;
mod installation;
mod interlocks;
mod invariants;
mod jobs;
mod jobs_agent;
mod jobs_cli;
#[cfg(feature = "ros")]
mod jobs_ros;
mod jobs_window;
mod joints;
mod keyboard;
mod layers;
mod ledger;
mod ledger_night;
#[cfg(feature = "ros")]
mod ledger_ros;
mod limits;
mod manual;
mod mappings;
mod mcp;
mod motion;
mod night_window;
mod offline;
mod other_arms;
mod other_clients;
mod permits;
mod pictures;
mod poses;
mod posing;
mod proposals;
mod protocols;
mod providers;
mod python;
mod queue_format;
mod races;
mod recovery;
mod released;
mod repeats;
mod report;
mod roles;
#[cfg(feature = "ros")]
mod ros;
mod ros_mcp;
#[cfg(feature = "ros")]
mod ros_renewal;
mod rows;
mod runs;
mod serving_cli;
#[cfg(feature = "ros")]
mod serving_ros;
mod serving_window;
mod sheets;
mod site;
mod storage;
mod support;
mod thinking;
mod unchecked;
mod waits;
mod window;
mod wire;
