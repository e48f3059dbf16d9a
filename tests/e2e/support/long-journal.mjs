// Makes a journal long, by copying its last write over the past year.

import { execFileSync } from "node:child_process";
import { join } from "node:path";

const SCRIPT = `
import sqlite3, sys
db, count = sqlite3.connect(sys.argv[1]), int(sys.argv[2])
(last,) = db.execute("SELECT id FROM writes ORDER BY seq DESC").fetchone()
age = f"(2 * 86400 + ({count} - n) * {365 * 86400 // count}) * 1000000000"
unique = {"id": "'copy' || n", "write_id": "'copy' || n", "call": "'call' || n", "request_id": "'request' || n",
          "seq": f"n - {count}", "answered_as": "state"}
for table, key in [("writes", "id"), ("steps", "write_id"), ("spends", "write_id")]:
    columns = [row[1] for row in db.execute(f"PRAGMA table_info({table})")]
    values = [unique.get(name, f"{name} - {age}" if name.endswith("_at") else name) for name in columns]
    if table == "steps":
        columns, values = ["rowid", *columns], [f"n - {count}", *values]
    db.execute(f"""WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < {count})
        INSERT INTO {table} ({", ".join(columns)}) SELECT {", ".join(values)} FROM copies, {table} WHERE {key} = ?""", [last])
db.commit()
`;

/**
 * @param {NodeJS.ProcessEnv} env
 * @param {number} count
 */
export function lengthenJournal({ XDG_STATE_HOME = "" }, count) {
  execFileSync("python3", ["-c", SCRIPT, join(XDG_STATE_HOME, "chaingate/journal.sqlite"), String(count)]);
}
