//! Taking over a journal that someone else could write to.

use std::path::Path;

use rusqlite::Connection;

use super::fault::Fault;

/// Copies the rows of `source` into a new journal. Nothing else of it is kept, since a trigger, a
/// default or a false index there could hide every later spend.
pub fn copy_rows(db: &Connection, source: &Path) -> Result<(), Fault> {
    db.execute_batch("PRAGMA trusted_schema = OFF; PRAGMA cell_size_check = ON;")?;
    db.execute("ATTACH ?1 AS source", [source.to_string_lossy()])?;
    let copying = db.unchecked_transaction()?;
    db.execute_batch("PRAGMA defer_foreign_keys = ON; DELETE FROM main.journal;")?;
    let sql =
        "SELECT name FROM main.sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'";
    let tables: Vec<String> = db
        .prepare(sql)?
        .query_map([], |row| row.get(0))?
        .collect::<Result<_, _>>()?;
    for table in tables {
        db.execute_batch(&format!(
            "INSERT INTO main.{table} SELECT * FROM source.{table} WHERE true"
        ))?;
    }
    Ok(copying.commit()?)
}
