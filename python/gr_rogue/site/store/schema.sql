-- A new site's database. docs/formats.md describes each table, and migrations.py brings older ones here.
-- It also gives the tables of observations and emitters a column for each declared measurement.

-- Settings and the hub's own bookkeeping, as JSON.
CREATE TABLE state (key TEXT PRIMARY KEY, value BLOB NOT NULL);

-- Observations and statuses draw their ids from one sequence, in order of arrival. A time is as the
-- listener gave it, and error_s is how far its clock was then ahead.
CREATE TABLE observations (
    id INTEGER PRIMARY KEY,
    listener TEXT NOT NULL, time REAL NOT NULL, carrier_hz REAL NOT NULL, power_db REAL NOT NULL,
    continuous INTEGER NOT NULL, clipped INTEGER NOT NULL, cut_short INTEGER NOT NULL,
    swept INTEGER NOT NULL DEFAULT 0,
    emitter TEXT,  -- only an identity that came with the observation
    model TEXT,
    error_s REAL NOT NULL DEFAULT 0
);
CREATE UNIQUE INDEX observations_by_time
    ON observations (time, listener, carrier_hz, power_db, ifnull(emitter, ''));
CREATE INDEX misdated_observations ON observations (time - error_s) WHERE error_s != 0;

CREATE TABLE statuses (
    id INTEGER PRIMARY KEY,
    listener TEXT NOT NULL, time REAL NOT NULL, duration_s REAL NOT NULL,
    center_hz REAL NOT NULL, samp_rate REAL NOT NULL,
    noise_db REAL, converter_db REAL, clipped_share REAL NOT NULL, lost_samples INTEGER NOT NULL, radio TEXT,
    sweep_s REAL, hop_rate REAL,
    spool_bytes INTEGER, spool_full INTEGER NOT NULL, latitude REAL, longitude REAL,
    error_s REAL NOT NULL DEFAULT 0
);
CREATE UNIQUE INDEX statuses_by_listener ON statuses (listener, time, center_hz);
CREATE INDEX misdated_statuses ON statuses (listener, time - error_s) WHERE error_s != 0;

CREATE TABLE assignments (observation INTEGER PRIMARY KEY, track INTEGER NOT NULL);

-- A survivor has never been absorbed itself, so one look-up finds a track's emitter. The absorber is
-- the track that took it at the time.
CREATE TABLE merges (
    absorbed INTEGER PRIMARY KEY, survivor INTEGER NOT NULL, absorber INTEGER NOT NULL, time REAL NOT NULL
);
CREATE INDEX merges_by_survivor ON merges (survivor);

CREATE TABLE emitters (
    track INTEGER PRIMARY KEY, emitter TEXT NOT NULL UNIQUE,
    first_seen REAL NOT NULL, last_seen REAL NOT NULL, transmissions INTEGER NOT NULL,
    carrier_hz REAL NOT NULL, period_s REAL,
    modulation TEXT, hopping INTEGER NOT NULL, continuous INTEGER NOT NULL,
    power_db TEXT NOT NULL,  -- JSON: listener to dBFS
    model TEXT, swept INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX emitters_by_time ON emitters (last_seen);
CREATE INDEX swept_emitters ON emitters (emitter) WHERE swept;
CREATE TABLE former_ids (former TEXT PRIMARY KEY, emitter TEXT NOT NULL);

-- Each observation with the emitter that it is now thought to come from, if any.
CREATE VIEW attributed_observations AS
    SELECT observations.*, coalesce(observations.emitter, emitters.emitter) AS attributed_to
    FROM observations
    LEFT JOIN assignments ON assignments.observation = observations.id
    LEFT JOIN merges ON merges.absorbed = assignments.track
    LEFT JOIN emitters ON emitters.track = coalesce(merges.survivor, assignments.track);

CREATE TABLE feature_rows (
    id INTEGER PRIMARY KEY,
    emitter TEXT NOT NULL, time REAL NOT NULL, first_seen REAL NOT NULL, partial INTEGER NOT NULL,
    score REAL,  -- null if it was not judged
    features BLOB NOT NULL,  -- little-endian float64
    layout INTEGER NOT NULL DEFAULT 1,
    family TEXT,  -- that it fits
    last_seen REAL, model TEXT, is_vague INTEGER NOT NULL DEFAULT 0, period_s REAL,
    has_two_schedules INTEGER NOT NULL DEFAULT 0,
    haunt TEXT,  -- JSON: latitude, longitude and reach in metres, if it is heard on the move
    power_db TEXT  -- JSON: listener to the least and the most dBFS in the latest window
);
CREATE INDEX feature_rows_by_emitter ON feature_rows (emitter, time);
CREATE TABLE layouts (layout INTEGER PRIMARY KEY, features TEXT NOT NULL UNIQUE);

CREATE TABLE listeners (
    listener TEXT PRIMARY KEY, last_heard REAL NOT NULL, observations INTEGER NOT NULL,
    clock_error_s REAL NOT NULL, frequency_error_ppm REAL NOT NULL, wild_clock INTEGER NOT NULL,
    latitude REAL, longitude REAL
);

-- The statuses at which a listener was first placed, or had gone 30 m further: its path in outline.
CREATE TABLE waypoints (
    listener TEXT NOT NULL, time REAL NOT NULL, latitude REAL NOT NULL, longitude REAL NOT NULL,
    PRIMARY KEY (listener, time)
) WITHOUT ROWID;

-- The hub as it was at some moments, from any of which it can work on.
CREATE TABLE checkpoints (
    number INTEGER PRIMARY KEY,
    time REAL NOT NULL,  -- every report before this had been taken
    last_id INTEGER NOT NULL, last_row INTEGER NOT NULL,
    tracked INTEGER NOT NULL,  -- how many reports had been taken
    memory TEXT NOT NULL,  -- JSON
    tracks BLOB NOT NULL  -- .npz
);

CREATE TABLE models (
    number INTEGER PRIMARY KEY,
    time REAL NOT NULL,  -- the end of its baseline
    threshold REAL,  -- null, with no model file, if no emitter was heard
    bands TEXT NOT NULL  -- JSON: [low_hz, high_hz, emitters] for each band covered
);
CREATE TABLE members (
    emitter TEXT NOT NULL, model INTEGER NOT NULL, PRIMARY KEY (emitter, model)
) WITHOUT ROWID;
CREATE INDEX members_by_model ON members (model);

-- Each model's families as JSON, and the family of each emitter that it was shown, learned or not.
CREATE TABLE families (
    model INTEGER NOT NULL, family TEXT NOT NULL, entry TEXT NOT NULL, PRIMARY KEY (model, family)
);
CREATE TABLE kinship (
    emitter TEXT NOT NULL, model INTEGER NOT NULL, family TEXT NOT NULL, PRIMARY KEY (emitter, model)
) WITHOUT ROWID;
CREATE INDEX kinship_by_model ON kinship (model);

-- As JSON, what each model's baseline showed of the site's visitors, and of each resident's own past.
CREATE TABLE customs (model INTEGER PRIMARY KEY, entry TEXT NOT NULL);
CREATE TABLE usuals (
    emitter TEXT NOT NULL, model INTEGER NOT NULL, entry TEXT NOT NULL, PRIMARY KEY (emitter, model)
) WITHOUT ROWID;
CREATE INDEX usuals_by_model ON usuals (model);

CREATE TABLE alerts (
    id INTEGER PRIMARY KEY, time REAL NOT NULL, kind TEXT NOT NULL, emitter TEXT, listener TEXT,
    score REAL, reason TEXT NOT NULL, state TEXT NOT NULL, updated REAL NOT NULL,
    fault TEXT, late_s REAL, family TEXT, cause TEXT
);
CREATE INDEX alerts_by_emitter ON alerts (emitter);

-- Every announcement of an alert as JSON, and the last that each output has taken.
CREATE TABLE announcements (
    number INTEGER PRIMARY KEY, alert TEXT NOT NULL,
    decided REAL  -- if it is the operator's doing, the machine's time
);
CREATE INDEX announcements_by_alert ON announcements (json_extract(alert, '$.id'));
CREATE TABLE deliveries (output TEXT PRIMARY KEY, number INTEGER NOT NULL);

-- What the operator has said.
CREATE TABLE names (emitter TEXT PRIMARY KEY, name TEXT NOT NULL);
CREATE TABLE decisions (
    emitter TEXT PRIMARY KEY, approved INTEGER NOT NULL,
    newest_model INTEGER NOT NULL,  -- the last model trained before the decision
    as_it_was TEXT,  -- JSON: how an approved emitter then behaved
    time REAL  -- the site's time at the decision
);
-- How things stood before each decision that has not been undone, as JSON.
CREATE TABLE journal (number INTEGER PRIMARY KEY, subject TEXT, emitter TEXT, entry TEXT NOT NULL);
CREATE INDEX journal_by_emitter ON journal (emitter);
CREATE TABLE family_names (family TEXT PRIMARY KEY, name TEXT NOT NULL);
CREATE TABLE family_decisions (family TEXT PRIMARY KEY, approved INTEGER NOT NULL);
CREATE TABLE ignored_ranges (low_hz REAL NOT NULL, high_hz REAL NOT NULL, PRIMARY KEY (low_hz, high_hz));
CREATE TABLE accepted_faults (listener TEXT NOT NULL, fault TEXT NOT NULL, time REAL NOT NULL);
