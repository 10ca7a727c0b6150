// Numbers, times and names in words.
/** @import { Row } from './types.js' */

/** "1 file", "2 files". @param {number} n @param {string} noun */
export const count = (n, noun) => `${n.toLocaleString('en')} ${noun}${n === 1 ? '' : 's'}`;

/** @param {number | null} dollars */
export const cost = (dollars) => (!dollars ? '' : dollars < 0.01 ? '<$0.01' : `$${dollars.toFixed(2)}`);

/** "45s", "3m", "2h", "6d". @param {number} ms */
export function duration(ms) {
  const s = Math.max(ms, 0) / 1000;
  const [n, unit] = s < 60 ? [s, 's'] : s < 3600 ? [s / 60, 'm'] : s < 86400 ? [s / 3600, 'h'] : [s / 86400, 'd'];
  return Math.floor(n) + unit;
}

/** @param {number} time */
export const age = (time) => (Date.now() - time < 60000 ? 'now' : duration(Date.now() - time));

/** @param {string} path */
export const baseName = (path) => path.replace(/.*\/(?=.)/s, '');

/** @param {Row} row */
export const titleOf = (row) => row.name || row.title || row.id;

/** Spells out the characters that could make a command look like another. @param {string} text */
export const visible = (text) => text.replace(/(?![\n\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu,
  (character) => `‹U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}›`);
