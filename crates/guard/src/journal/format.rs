//! The journal's formats, and the migration from each to the next.

use rusqlite::Connection;

use super::fault::Fault;

/// The format that this version writes, kept in SQLite's `user_version`.
pub const FORMAT: i64 = 4;
/// Each takes a journal to the next format.
const MIGRATIONS: [&str; 4] = [
    include_str!("format1.sql"),
    include_str!("format2.sql"),
    include_str!("format3.sql"),
    include_str!("format4.sql"),
];

/// In one transaction, from the format `from`. An empty database has format 0.
pub fn migrate(db: &Connection, from: i64) -> Result<(), Fault> {
    let migration = db.unchecked_transaction()?;
    for (_, sql) in (0..).zip(MIGRATIONS).filter(|(format, _)| *format >= from) {
        db.execute_batch(sql)?;
    }
    if from == 0 {
        let id = hex::encode(chaingate_core::random::<16>()?);
        db.execute("INSERT INTO journal VALUES (?1, 0)", [id])?;
    }
    db.pragma_update(None, "user_version", FORMAT)?;
    Ok(migration.commit()?)
}

/// 0 for an empty database.
pub fn format(db: &Connection) -> Result<i64, Fault> {
    match db.pragma_query_value(None, "user_version", |row| row.get(0))? {
        newer if newer > FORMAT => Err(Fault::Newer(newer)),
        known => Ok(known),
    }
}
