// Unified diffs in colour, for calls, requests and review.
import { h } from './dom.js';
import { visible } from './format.js';

/** @typedef {{ kind: 'file' | 'hunk' | 'note' | 'same' | 'add' | 'del', text: string, before?: number, after?: number }} DiffLine */

/**
 * A hunk's counts tell a removed "-- a" from a file's header. What is not understood stays, as a note.
 * @param {string} diff
 */
export function parseDiff(diff) {
  /** @type {DiffLine[]} */
  const lines = [];
  let [before, beforeLeft, after, afterLeft] = [0, 0, 0, 0];
  const source = diff ? diff.replace(/\n$/, '').split('\n') : [];
  for (let at = 0; at < source.length; at++) {
    const line = source[at];
    const hunk = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/.exec(line);
    const text = line.slice(1);
    if (hunk) {
      [before, beforeLeft, after, afterLeft] = hunk.slice(1).map((count) => Number(count ?? 1));
      lines.push({ kind: 'hunk', text: line });
    } else if (line[0] === '+' && afterLeft > 0) {
      afterLeft--;
      lines.push({ kind: 'add', text, after: after++ });
    } else if (line[0] === '-' && beforeLeft > 0) {
      beforeLeft--;
      lines.push({ kind: 'del', text, before: before++ });
    } else if (line[0] === ' ' && beforeLeft > 0) {
      beforeLeft--;
      afterLeft--;
      lines.push({ kind: 'same', text, before: before++, after: after++ });
    } else if (line.startsWith('--- ') && source[at + 1]?.startsWith('+++ ')) {
      const header = source[++at] === '+++ /dev/null' ? line : source[at];
      lines.push({ kind: 'file', text: header.slice(4).replace(/^[ab]\//, '') });
    } else if (!/^(diff --git|index) /.test(line)) {
      lines.push({ kind: 'note', text: line });
    }
  }
  return lines;
}

/** "+3 −1" @param {DiffLine[]} lines */
export function diffCounts(lines) {
  const count = (/** @type {string} */ kind) => lines.filter((line) => line.kind === kind).length;
  return h('span', { class: 'mono' }, h('span', { class: 'good' }, `+${count('add')}`), ' ', h('span', { class: 'bad' }, `−${count('del')}`));
}

/** @param {string} text */
const spelt = (text) => visible(text.replace(/\r$/, '␍'));

/** A line, with the words marked in which it differs from `other`. @param {string} text @param {string} other */
function marked(text, other) {
  const [mine, theirs] = [text, other].map((line) => line.match(/\w+|\W/gu) ?? []);
  const most = Math.min(mine.length, theirs.length);
  let [start, end] = [0, 0];
  while (start < most && mine[start] === theirs[start]) start++;
  while (start + end < most && mine.at(-1 - end) === theirs.at(-1 - end)) end++;
  const [head, middle, tail] = [mine.splice(0, start), mine.splice(0, mine.length - end), mine].map((words) => words.join(''));
  return middle && (head + tail).trim() ? [head, h('mark', {}, middle), tail] : [text];
}

/** Pairs off the lines of each run that is replaced by as many. @param {DiffLine[]} lines */
function counterparts(lines) {
  /** @type {Map<DiffLine, DiffLine>} */
  const pairs = new Map();
  for (const { index, 1: gone, 2: come } of lines.map(({ kind }) => kind[0]).join('').matchAll(/(d+)(a*)/g)) {
    for (let at = index; gone.length === come.length && at < index + gone.length; at++) {
      pairs.set(lines[at], lines[at + gone.length]).set(lines[at + gone.length], lines[at]);
    }
  }
  return pairs;
}

/**
 * `onLine` gets each row of code once it is in place, to add a button to it or a comment after it.
 * @param {string} diff
 * @param {{paths?: boolean, onLine?: (row: HTMLElement, line: DiffLine) => void}} [options]
 */
export function diffView(diff, { paths = true, onLine } = {}) {
  const lines = parseDiff(diff);
  const pairs = counterparts(lines);
  const view = h('div', { class: 'diff' });
  for (const line of lines) {
    const { kind, before, after } = line;
    const text = spelt(line.text);
    if (before === undefined && after === undefined) {
      if (paths || kind !== 'file') view.append(h('div', { class: `diff-${kind}` }, text));
      continue;
    }
    const other = pairs.get(line);
    const code = h(kind === 'add' ? 'ins' : kind === 'del' ? 'del' : 'span', { class: 'diff-code' }, other ? marked(text, spelt(other.text)) : text);
    const row = h('div', { class: `diff-line diff-${kind}`, 'data-before': before, 'data-after': after }, code);
    view.append(row);
    onLine?.(row, line);
  }
  return view;
}
