// Numbers, times and names in words.
/** @import { Row } from './types.js' */

/** "1 file", "2 files". @param {number} n @param {string} noun */
export const count = (n, noun) => `${n.toLocaleString('en')} ${noun}${n === 1 ? '' : 's'}`;

/** @param {number | null} dollars */
export const cost = (dollars) => (!dollars ? '' : dollars < 0.01 ? '<$0.01' : `$${dollars.toFixed(2)}`);

/** "now", "3m", "2h", "6d". @param {number} time */
export function age(time) {
  const minutes = (Date.now() - time) / 60000;
  if (minutes < 1) return 'now';
  const [n, unit] = minutes < 60 ? [minutes, 'm'] : minutes < 1440 ? [minutes / 60, 'h'] : [minutes / 1440, 'd'];
  return Math.floor(n) + unit;
}

/** @param {string} path */
export const baseName = (path) => path.replace(/.*\/(?=.)/s, '');

/** @param {Row} row */
export const titleOf = (row) => row.name || row.title || row.id;

/** Spells out the characters that could make a command look like another. @param {string} text */
export const visible = (text) => text.replace(/(?![\n\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu,
  (character) => `‹U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}›`);
