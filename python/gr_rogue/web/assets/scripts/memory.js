// What this browser remembers of a site: how far its alerts had come at the last look.

/** A page that has been out of sight for this long is being looked at afresh. */
const AWAY_MS = 10 * 60 * 1000;

// A browser may refuse storage, as some do for a report that is opened from a file.
export function recall(key) {
  try {
    return JSON.parse(localStorage.getItem(`gr-rogue ${key}`));
  } catch {
    return null;
  }
}

export function keep(key, value) {
  try {
    localStorage.setItem(`gr-rogue ${key}`, JSON.stringify(value));
  } catch {
    // The page works without.
  }
}

let lastLook = null;

/** Note that the alerts are on show, up to the announcement `number`. A reload is part of the same look. */
export function look(site, number) {
  const key = `looks at ${site.name}`;
  let { before = null, latest = null } = recall(key) ?? {};
  // A higher number is of another site that had this name.
  if (latest?.number > number) before = latest = null;
  if (latest && Date.now() - 1000 * latest.time > AWAY_MS) before = latest;
  const present = { number, time: Date.now() / 1000 };
  lastLook = before ?? { number };
  if (!document.hidden) keep(key, { before: lastLook, latest: present });
}

/** Take all that is on show as seen. */
export function catchUp(site) {
  const key = `looks at ${site.name}`;
  const { latest } = recall(key) ?? {};
  keep(key, { before: latest, latest });
}

/** When the last look ended, unless this is the first. */
export const lastLookTime = () => lastLook?.time;
export const isNew = (alert) => lastLook !== null && alert.news?.number > lastLook.number;
