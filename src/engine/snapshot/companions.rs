//! SQLite's `-wal` and `-journal` files. A database is wrong without its own and corrupt with another's,
//! so they are saved and restored with it even when they are ignored.

use crate::base::BytePath;

const ENDINGS: [&[u8]; 2] = [b"-wal", b"-journal"];

/// The database that a file of this name would belong to.
pub fn database_of(path: &[u8]) -> Option<&[u8]> {
    ENDINGS.iter().find_map(|ending| path.strip_suffix(*ending))
}

/// The files that would belong to a database of this name.
pub fn of_database(path: &[u8]) -> [BytePath; 2] {
    ENDINGS.map(|ending| BytePath([path, ending].concat()))
}
