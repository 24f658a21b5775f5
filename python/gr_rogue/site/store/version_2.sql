-- From version 1.

ALTER TABLE observations ADD COLUMN model TEXT;
ALTER TABLE observations ADD COLUMN error_s REAL NOT NULL DEFAULT 0;
CREATE INDEX misdated_observations ON observations (time - error_s) WHERE error_s != 0;
ALTER TABLE statuses ADD COLUMN error_s REAL NOT NULL DEFAULT 0;
CREATE INDEX misdated_statuses ON statuses (listener, time - error_s) WHERE error_s != 0;

CREATE TABLE former_ids (former TEXT PRIMARY KEY, emitter TEXT NOT NULL);
REPLACE INTO former_ids
    SELECT former_emitter, emitter FROM merges JOIN emitters ON track = survivor WHERE former_emitter NOT NULL;
CREATE TEMP TABLE old_merges AS SELECT absorbed, survivor FROM merges;
DROP TABLE merges;
CREATE TABLE merges (
    absorbed INTEGER PRIMARY KEY, survivor INTEGER NOT NULL, absorber INTEGER NOT NULL, time REAL NOT NULL
);
CREATE INDEX merges_by_survivor ON merges (survivor);
INSERT INTO merges SELECT absorbed, survivor, survivor, 0 FROM old_merges;
DROP TABLE old_merges;

ALTER TABLE feature_rows ADD COLUMN layout INTEGER NOT NULL DEFAULT 1;
CREATE TABLE layouts (layout INTEGER PRIMARY KEY, features TEXT NOT NULL UNIQUE);

CREATE TABLE checkpoints (
    number INTEGER PRIMARY KEY, time REAL NOT NULL, last_id INTEGER NOT NULL, last_row INTEGER NOT NULL,
    tracked INTEGER NOT NULL, memory TEXT NOT NULL, tracks BLOB NOT NULL
);

ALTER TABLE alerts ADD COLUMN late_s REAL;
ALTER TABLE notices RENAME TO announcements;

ALTER TABLE models DROP COLUMN small_site;
ALTER TABLE alerts ADD COLUMN family TEXT;
ALTER TABLE feature_rows ADD COLUMN family TEXT;
CREATE TABLE families (
    model INTEGER NOT NULL, family TEXT NOT NULL, entry TEXT NOT NULL, PRIMARY KEY (model, family)
);
CREATE TABLE kinship (
    emitter TEXT NOT NULL, model INTEGER NOT NULL, family TEXT NOT NULL, PRIMARY KEY (emitter, model)
) WITHOUT ROWID;
CREATE INDEX kinship_by_model ON kinship (model);
CREATE TABLE family_names (family TEXT PRIMARY KEY, name TEXT NOT NULL);
CREATE TABLE family_decisions (family TEXT PRIMARY KEY, approved INTEGER NOT NULL);

CREATE TABLE accepted_faults (listener TEXT NOT NULL, fault TEXT NOT NULL, time REAL NOT NULL);
INSERT INTO accepted_faults
    SELECT listener, fault, json_extract(alert, '$.updated')
    FROM announcements JOIN alerts ON id = json_extract(alert, '$.id')
    WHERE fault NOT NULL AND json_extract(alert, '$.state') = 'acknowledged';

ALTER TABLE feature_rows ADD COLUMN last_seen REAL;
ALTER TABLE feature_rows ADD COLUMN model TEXT;
ALTER TABLE feature_rows ADD COLUMN power_db TEXT;
ALTER TABLE emitters ADD COLUMN model TEXT;
ALTER TABLE alerts ADD COLUMN cause TEXT;
ALTER TABLE decisions ADD COLUMN as_it_was TEXT;
ALTER TABLE decisions ADD COLUMN time REAL;
CREATE TABLE customs (model INTEGER PRIMARY KEY, entry TEXT NOT NULL);
CREATE TABLE usuals (
    emitter TEXT NOT NULL, model INTEGER NOT NULL, entry TEXT NOT NULL, PRIMARY KEY (emitter, model)
) WITHOUT ROWID;
CREATE INDEX usuals_by_model ON usuals (model);
CREATE TABLE journal (number INTEGER PRIMARY KEY, subject TEXT, emitter TEXT, entry TEXT NOT NULL);
CREATE INDEX journal_by_emitter ON journal (emitter);
