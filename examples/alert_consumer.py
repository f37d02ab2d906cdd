"""Keep the open alerts in SQLite, whatever order they come in and however often they repeat.

shillwatch alerts | python examples/alert_consumer.py alerts.db
sqlite3 alerts.db 'SELECT kind, subject, score FROM open_alerts'
"""

import json
import sqlite3
import sys

# A retracted alert keeps its row, so that a late copy of an older revision cannot reopen it.
SCHEMA = """
CREATE TABLE IF NOT EXISTS alerts (alert_id PRIMARY KEY, revision, status, kind, subject, score);
CREATE VIEW IF NOT EXISTS open_alerts AS
    SELECT * FROM alerts WHERE status != 'retracted' ORDER BY score DESC;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
"""
KEEP_HIGHEST_REVISION = """
INSERT INTO alerts VALUES (:alert_id, :revision, :status, :kind, :subject, :score)
ON CONFLICT (alert_id) DO UPDATE
    SET revision = :revision, status = :status, subject = :subject, score = :score
    WHERE :revision > revision
"""


def main(path: str) -> None:
    database = sqlite3.connect(path, isolation_level=None)
    database.executescript(SCHEMA)
    for line in sys.stdin.buffer:
        alert = json.loads(line)
        if database.execute(KEEP_HIGHEST_REVISION, alert).rowcount:
            print(alert["status"], alert["kind"], repr(alert["subject"]), flush=True)


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
