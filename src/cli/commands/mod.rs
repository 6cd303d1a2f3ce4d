//! Each file here is one command. `run` has a folder of its own, `running`.

pub mod ask;
pub mod check;
pub mod doctor;
pub mod eval;
pub mod history;
pub mod init;
pub mod jobs;
pub mod ledger;
pub mod permit;
pub mod preview;
pub mod report;
pub mod samples;
pub mod serve;
pub mod stop;
pub mod token;
pub mod tools;
pub mod window;
