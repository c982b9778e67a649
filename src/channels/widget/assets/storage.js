// Values that outlive a reload. Where the browser allows no storage, they last as long as the page.

/**
 * @template T
 * @typedef {{get: () => T, set: (value: T) => void}} Kept
 */

/**
 * @template T
 * @param {"localStorage" | "sessionStorage"} area
 * @param {URL} server A site may talk to several.
 * @param {string} name
 * @param {T} initial
 * @returns {Kept<T>}
 */
export function kept(area, server, name, initial) {
  const key = `baton ${server} ${name}`;
  let latest = initial;
  let isStored = true;
  return {
    get() {
      try {
        return isStored ? (JSON.parse(window[area].getItem(key) ?? "null") ?? initial) : latest;
      } catch {
        return latest;
      }
    },
    set(value) {
      latest = value;
      try {
        window[area].setItem(key, JSON.stringify(value));
      } catch {
        isStored = false;
      }
    },
  };
}
