//! The Tin front end.
