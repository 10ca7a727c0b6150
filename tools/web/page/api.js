// All talk with `troupe web`: requests, the page's one stream, and what the stream has told.
/** @import { Cursors, PageEvents, Row } from './types.js' */
import { keep, recall } from './drafts.js';

const REPEAT_MS = 20000; // how long a request is repeated while nothing answers
const SILENCE_MS = 16000; // three missed keep-alives
const HIDDEN_POLL_MS = 10000;

export const state = {
  token: recall('token'),
  readOnly: false,
  /** Where `troupe web` was started. Empty until `hello`. */
  folder: '',
  /** The rows that the stream has sent. @type {Map<string, Row>} */
  rows: new Map(),
  /** Where the older ones start. Null until the first have come. @type {Cursors | null} */
  next: null,
};

const bus = new EventTarget();

/**
 * Listens to the stream, after `state` has taken the event in.
 * @template {keyof PageEvents} K
 * @param {K} name @param {(data: PageEvents[K]) => void} listener @param {AbortSignal} [signal]
 */
export function on(name, listener, signal) {
  bus.addEventListener(name, (event) => listener(/** @type {CustomEvent} */ (event).detail), { signal });
}

/** @param {string} name @param {unknown} [detail] */
const emit = (name, detail) => bus.dispatchEvent(new CustomEvent(name, { detail }));

/** Pairs this browser, or with null forgets its pairing. @param {string | null} token */
export function setToken(token) {
  if (token || recall('token') === state.token) keep('token', token);
  state.token = recall('token');
  state.rows.clear();
  state.next = null;
  emit('token');
  reopen();
}

/** A refusal, or with a `status` of 0 no answer. */
export class Failure extends Error {
  /** @param {number} status @param {{ error: string } & Record<string, any>} body */
  constructor(status, body) {
    super(body.error);
    this.status = status;
    this.body = body;
  }
}

/** Whether a change that failed may have been made, by this try or an earlier one. @param {unknown} error */
export const mayBeDone = (error) => error instanceof Failure && [0, 401, 503].includes(error.status);

const UNREACHABLE = { error: 'Cannot reach troupe web. Check that it runs and that you are online, then try again.' };

/** @param {number} ms */
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** The requests that wait for their answer. @type {Set<AbortController>} */
const waiting = new Set();

/** A connection can die without a word, as when a phone sleeps or changes networks. Its request is then made again. */
const cutWaiting = () => waiting.forEach((controller) => controller.abort());

function onSilence() {
  cutWaiting();
  emit('lost', null);
  reopen();
}

/** One try. @template T @param {string} path @param {RequestInit} init @param {(response: Response) => Promise<T>} take */
async function attempt(path, init, take) {
  const controller = new AbortController();
  const cut = () => controller.abort();
  init.signal?.throwIfAborted();
  init.signal?.addEventListener('abort', cut);
  const { token } = state;
  const headers = { 'content-type': 'application/json', ...(token && { authorization: `Bearer ${token}` }) };
  waiting.add(controller);
  const response = await fetch(path, { ...init, headers, signal: controller.signal }).catch(() => null);
  const taken = response?.ok && await take(response).catch(() => null);
  waiting.delete(controller);
  // A screen that polls would otherwise keep a listener for each request. A stream is still to be read.
  if (!(taken instanceof ReadableStream)) init.signal?.removeEventListener('abort', cut);
  init.signal?.throwIfAborted();
  if (taken) return taken;
  if (response?.status === 401 && token && token === state.token) setToken(null);
  // A reply that is not our JSON comes from a proxy in between.
  const body = await response?.json().catch(() => null);
  throw response && body?.error ? new Failure(response.status, body) : new Failure(0, UNREACHABLE);
}

/** Repeats a request while the host or `troupe web` restarts. @param {string} path @param {RequestInit} init */
async function request(path, init) {
  for (let pause = 100, deadline = 0; ; pause = Math.min(pause * 2, 1000)) {
    try {
      return await attempt(path, init, (response) => response.blob());
    } catch (error) {
      if (!(error instanceof Failure && [0, 503].includes(error.status))) throw error;
      deadline ||= Date.now() + REPEAT_MS;
      await sleep(pause);
      if (Date.now() > deadline) throw error;
    }
  }
}

/** An image, or a whole output. @param {string} path @param {AbortSignal} [signal] */
export const getBlob = (path, signal) => request(path, { signal });

/** @param {string} path @param {AbortSignal} [signal] @returns {Promise<any>} */
export async function get(path, signal) {
  const text = await (await getBlob(path, signal)).text();
  signal?.throwIfAborted();
  return JSON.parse(text);
}

/** A POST may arrive twice, so a change that must happen once has a `key`. @param {string} path @returns {Promise<any>} */
export async function post(path, body = {}) {
  const reply = await request(path, { method: 'POST', body: JSON.stringify(body) });
  return JSON.parse(await reply.text() || '{}');
}

/** A key for a change. Plain HTTP has no crypto.randomUUID. */
export const newKey = () =>
  Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, '0')).join('');

/** @type {{ session: string, after?: string } | null} */
let followed = null;
let stream = new AbortController();

/** Has the stream bring a session's `blocks`, `live` and `gone`. @param {string} session @param {AbortSignal} signal */
export function follow(session, signal) {
  const mine = (followed = { session });
  signal.addEventListener('abort', () => {
    if (followed === mine) followed = null;
    reopen();
  });
  reopen();
}

on('hello', (hello) => Object.assign(state, { readOnly: hello.read_only, folder: hello.folder }));
on('rows', ({ rows, deleted, whole, next }) => {
  if (whole) state.rows.clear();
  state.next = next ?? state.next;
  for (const row of rows) state.rows.set(row.id, row);
  for (const id of deleted) state.rows.delete(id);
});

/** @template T @param {Promise<T>} expected */
function watched(expected) {
  const watchdog = setTimeout(onSilence, SILENCE_MS);
  return expected.finally(() => clearTimeout(watchdog));
}

/**
 * Reads one stream to its end. A hidden tab takes the rows and leaves, since a browser has six connections.
 * @param {AbortSignal} signal
 */
async function read(signal) {
  const brief = document.hidden;
  const target = brief ? null : followed;
  const body = await watched(attempt(`/api/events?${new URLSearchParams(target ?? {})}`, { signal }, async (response) => response.body));
  const reader = /** @type {ReadableStream} */ (body).pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ''; ;) {
    const { value, done } = await watched(reader.read());
    if (done) throw new Failure(0, UNREACHABLE);
    const events = (rest + value).split('\n\n');
    rest = events.pop() ?? '';
    for (const text of events) {
      signal.throwIfAborted();
      const { event, data, id } = Object.fromEntries(text.split('\n').map((line) => line.split(/: ?(.*)/s)));
      if (!event) continue;
      emit(event, JSON.parse(data));
      if (id && target) target.after = id;
      if (brief && event === 'rows') return reader.cancel();
    }
  }
}

/** Drops the stream, and keeps another open from where it was. */
export async function reopen() {
  stream.abort();
  const { signal } = (stream = new AbortController());
  await null; // one change of screen asks several times
  let pause = 100;
  on('hello', () => (pause = 100), signal);
  while (state.token && !signal.aborted) {
    try {
      await read(signal);
      await sleep(HIDDEN_POLL_MS);
    } catch (error) {
      if (!signal.aborted) emit('lost', error instanceof Failure && error.status ? error.message : null);
      await sleep((pause = Math.min(pause * 2, 2000)));
    }
  }
}

let hiddenAt = Infinity;
document.addEventListener('visibilitychange', () => {
  if (Date.now() - hiddenAt > SILENCE_MS) cutWaiting();
  hiddenAt = document.hidden ? Date.now() : Infinity;
  reopen();
});
addEventListener('online', () => (cutWaiting(), reopen()));
addEventListener('offline', reopen);
addEventListener('storage', ({ key, newValue }) => key === 'token' && newValue && setToken(newValue));
