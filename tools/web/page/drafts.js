// What the user has written and the host has not yet accepted. It outlives a reload.
import { toast } from './dom.js';

const unsaved = () => toast('The browser cannot store this draft. Send it before you close the page.', true);

/** @param {string} name @returns {any} null if there is none */
export const loadDraft = (name) => JSON.parse(localStorage.getItem(`draft:${name}`) ?? 'null');

/** Stores anything that is JSON. Null or '' drops the draft. @param {string} name @param {unknown} value */
export function saveDraft(name, value) {
  try {
    if (value == null || value === '') localStorage.removeItem(`draft:${name}`);
    else localStorage.setItem(`draft:${name}`, JSON.stringify(value));
  } catch {
    unsaved();
  }
}

/** @param {IDBRequest} request @returns {Promise<any>} */
const result = (request) => new Promise((resolve, reject) => {
  request.onsuccess = () => resolve(request.result);
  request.onerror = () => reject(request.error);
});

/** @type {Promise<IDBDatabase> | undefined} */
let database;

/** Attachments are too large for localStorage. @param {(store: IDBObjectStore) => IDBRequest} use */
async function withFiles(use) {
  if (!database) {
    const opening = indexedDB.open('drafts');
    opening.onupgradeneeded = () => opening.result.createObjectStore('files');
    database = result(opening);
  }
  return result(use((await database).transaction('files', 'readwrite').objectStore('files')));
}

/** @param {string} name @returns {Promise<any[]>} */
export const loadFiles = async (name) => (await withFiles((store) => store.get(name)).catch(() => null)) ?? [];

/** @param {string} name @param {unknown[]} files Files, or plain objects */
export const saveFiles = (name, files) =>
  withFiles((store) => (files.length ? store.put(files, name) : store.delete(name))).catch(unsaved);
