//! The same scenarios through the command line, HTTP, the library and the agents' hook, with the same results.

mod driver;
mod scenarios;
mod trace;
