// What the user has written and the host has not yet accepted. It outlives a reload, and all tabs share it.
/** @import { Upload } from './types.js' */
import { toast } from './dom.js';

const unsaved = () => toast('The browser’s storage is full or blocked. Send what you have written before you close this tab.', true);

/** What localStorage has refused stays with this tab. @type {Map<string, string | null>} */
const refused = new Map();

/** @param {string} key */
export function recall(key) {
  try {
    return refused.get(key) ?? sessionStorage.getItem(key) ?? localStorage.getItem(key);
  } catch {
    return null;
  }
}

/** @param {string} key @param {string | null} value */
export function keep(key, value) {
  const isKnown = refused.delete(key);
  try {
    sessionStorage.removeItem(key);
    if (value) localStorage.setItem(key, value);
    else localStorage.removeItem(key);
  } catch {
    refused.set(key, value);
    if (!isKnown) unsaved();
    try {
      if (value) sessionStorage.setItem(key, value);
    } catch { /* it lasts until a reload */ }
  }
}

/** @param {string} name @returns {any} null if there is none */
export const loadDraft = (name) => JSON.parse(recall(`draft:${name}`) ?? 'null');

/** Null drops the draft. @param {string} name @param {object | null} value */
export const saveDraft = (name, value) => keep(`draft:${name}`, value && JSON.stringify(value));

/** Tells when another tab has changed it. @param {string} name @param {() => void} listener @param {AbortSignal} signal */
export const onDraft = (name, listener, signal) =>
  addEventListener('storage', ({ key }) => key === `draft:${name}` && listener(), { signal });

/** @type {Promise<IDBDatabase> | undefined} */
let database;
/** What the database has refused. @type {{ name: string, file: Upload }[]} */
let unstored = [];
const changes = new BroadcastChannel('files');

/** Attachments are too large for localStorage. @param {(store: IDBObjectStore) => IDBRequest | void} use @returns {Promise<any>} */
async function withFiles(use) {
  database ??= new Promise((resolve, reject) => {
    const opening = indexedDB.open('drafts');
    opening.onupgradeneeded = () => opening.result.createObjectStore('files');
    opening.onsuccess = () => resolve(opening.result);
    opening.onerror = reject;
  });
  const transaction = (await database).transaction('files', 'readwrite');
  const request = use(transaction.objectStore('files'));
  return new Promise((resolve, reject) => {
    transaction.oncomplete = () => resolve(request?.result);
    transaction.onabort = reject;
  });
}

/** @param {string} name */
const allOf = (name) => IDBKeyRange.bound([name], [name, []]);

/** In the order of their ids. @param {string} name @returns {Promise<Upload[]>} */
export const loadFiles = async (name) => [...await withFiles((store) => store.getAll(allOf(name))).catch(() => []),
  ...unstored.filter((each) => each.name === name).map(({ file }) => file)];

/** @param {string} name @param {Upload[]} files */
export async function addFiles(name, files) {
  await withFiles((store) => files.forEach((file) => store.put(file, [name, file.id]))).catch(() => {
    unstored.push(...files.map((file) => ({ name, file })));
    unsaved();
  });
  changes.postMessage(name);
}

/** @param {string} name @param {string[]} [ids] all, if none are given */
export async function dropFiles(name, ids) {
  unstored = unstored.filter((each) => each.name !== name || (ids && !ids.includes(each.file.id)));
  await withFiles((store) => (ids ? ids.forEach((id) => store.delete([name, id])) : store.delete(allOf(name)))).catch(() => {});
  changes.postMessage(name);
}

/** Tells when any tab has changed them. @param {string} name @param {() => void} listener @param {AbortSignal} signal */
export function onFiles(name, listener, signal) {
  const channel = new BroadcastChannel(changes.name);
  channel.onmessage = ({ data }) => data === name && listener();
  signal.addEventListener('abort', () => channel.close());
}
