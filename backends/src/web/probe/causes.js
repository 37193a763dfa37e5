// Keeps what the latest input has changed apart from what the page was changing anyway.

/** An element that changes this often with no input between does so by itself. */
const CHANGES_OF_A_FEED = 3;
/** A label may be made of text that lies this far inside its element. */
const LEVELS_OF_A_LABEL = 4;

/**
 * @typedef {object} Cause
 * @property {number} input The latest input at the time.
 * @property {number} look The latest look at the time.
 * @property {boolean} isOwn It may come from that input.
 * @property {boolean} isHandling It certainly does.
 */
/** @type {WeakMap<Node, Cause>} Of a change to the node and all that is in it. */
const causeAround = new WeakMap();
/** @type {WeakMap<Node, Cause>} Of a change to its children or text. */
const causeWithin = new WeakMap();
/** @type {WeakMap<Node, {at: number, input: number, count: number}>} */
const rhythms = new WeakMap();
let latestInput = 0;
let lookBeforeInput = 0;
let lookBeforeChange = 0;
/** @type {Event | null} */
let inputEvent = null;
let isInUnrelatedTimer = false;
let hasUnrelatedChanges = false;

/** @param {Node} node */
function keepsChanging(node) {
  const now = performance.now();
  const last = rhythms.get(node);
  const goesOn =
    last &&
    now - last.at < CLOCK_FORGOTTEN_MS &&
    (last.input === latestInput || last.count >= CHANGES_OF_A_FEED);
  const count = goesOn ? last.count + Number(now - last.at > 5) : 1;
  rhythms.set(node, { at: now, input: latestInput, count });
  return count > CHANGES_OF_A_FEED;
}

/** @param {WeakMap<Node, Cause>} causes @param {Node} node @param {Cause} cause */
function blame(causes, node, cause) {
  if (cause.isOwn || causes.get(node)?.input !== cause.input) causes.set(node, cause);
}

/** @param {MutationRecord} mutation */
function noteCause({ type, target, addedNodes }) {
  // Mutations are reported after each handler, while its event is still on its way.
  const isInInput = inputEvent !== null && inputEvent.eventPhase !== Event.NONE;
  const isOwn = !isInUnrelatedTimer && (isInInput || !keepsChanging(target));
  const cause = { input: latestInput, look: reports, isOwn, isHandling: isOwn && isInInput };
  lookBeforeChange = reports;
  hasUnrelatedChanges ||= !isOwn;
  if (type !== 'childList') blame(causeAround, target, cause);
  for (const added of addedNodes) blame(causeAround, added, cause);
  /** @type {Node | null} */
  let outer = target;
  for (let level = 0; outer && level < LEVELS_OF_A_LABEL; level += 1) {
    blame(causeWithin, outer, cause);
    outer = outer instanceof ShadowRoot ? outer.host : outer.parentNode;
  }
}

/** Whether a change is the input's, if it is news. @param {Cause | undefined} cause */
function judge(cause) {
  if (cause?.input === latestInput) return cause.isOwn;
  // What changed between the last look and the input is seen only with the input's effect.
  return cause && cause.look >= lookBeforeInput ? cause.isHandling : undefined;
}

/** Whether any of these nodes may have been changed by the latest input. @param {number[]} ids */
function mayBeOwn(ids) {
  noteMutations(observer.takeRecords());
  return ids.some((id) => {
    const node = nodeById(id);
    // A field's state changes without a mutation.
    if (!node || node instanceof HTMLInputElement || node instanceof HTMLSelectElement) return true;

    const element = node instanceof Element ? node : parentOf(node);
    const near = [causeAround.get(node), causeWithin.get(element ?? node)].map(judge);
    if (near.some((isOwn) => isOwn !== undefined)) return near.includes(true);
    const around = lineageOf(element).map((outer) => judge(causeAround.get(outer)));
    return around.find((isOwn) => isOwn !== undefined) ?? true;
  });
}

/** @param {Event} event */
function hearPage(event) {
  const message = JSON.parse(/** @type {CustomEvent} */ (event).detail);
  if ('asks' in message || 'withdraws' in message) return tell(message);
  noteMutations(observer.takeRecords());
  isInUnrelatedTimer = message.isUnrelated ?? false;
  if (!('input' in message)) return;
  [latestInput, lookBeforeInput] = [message.input, reports];
  hasUnrelatedChanges = lookBeforeChange === reports;
}

/** @param {object} message */
function tellPage(message) {
  dispatchEvent(new CustomEvent('tapdeck-probe', { detail: JSON.stringify(message) }));
}

/** @param {Event} event */
function noteHandling(event) {
  if (event.isTrusted) inputEvent = event;
}

function watchCauses() {
  addEventListener('tapdeck-page', hearPage);
  for (const type of ['pointerdown', 'pointerup', 'click', 'keydown', 'input'])
    addEventListener(type, noteHandling, { capture: true, passive: true });
}
