//! Every test, in one binary so that it links once.

mod agent;
mod cells;
mod cli;
mod docs;
mod installation;
mod invariants;
mod jobs;
mod layers;
mod ledger;
mod queues;
mod runs;
mod serving;
mod stations;
mod storage;
mod support;
mod window;
