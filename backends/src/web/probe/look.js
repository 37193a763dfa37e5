// Walks the page and reports only what differs from the last report. A skim of a large page visits
// only what has mutated and what is volatile: hidden elements, fields, scrollers, slots and custom
// elements.

const MOST_NODES = 200_000;
const MOST_LEVELS = 2_000;
/** A page this small is always read in full. */
const SMALL_PAGE = 600;
/** Generated text is slow to read, so one look rereads it for this many elements, in turn. */
const GENERATED_PER_LOOK = 1500;
/** Any empty box could hide a closed shadow root; only this many are looked into. */
const MOST_PEEKS = 200;
const CAN_BE_SEEN = { visibilityProperty: true, opacityProperty: true };

/**
 * @returns {Record<'elements' | 'states' | 'links' | 'children' | 'texts' | 'scrolls' | 'boxes' |
 *   'gone' | 'peek', unknown[]>}
 */
const emptyReport = () => ({
  elements: [],
  states: [],
  links: [],
  children: [],
  texts: [],
  scrolls: [],
  boxes: [],
  gone: [],
  peek: [],
});

const range = document.createRange();
/** @type {Known[]} */
let orphans = [];
let report = emptyReport();
let epoch = 0;
let reports = 0;
let walked = 0;
let pageSize = 0;
let peeks = 0;
let generatedFrom = 0;
let truncated = false;
/** @type {Known | null} */
let rootKnown = null;
/** @type {Known | null} The element that this skim rereads whole. */
let examined = null;
/** @type {Set<Known>} It and the elements around it, whose own styles and boxes are reread. */
let examinedLineage = new Set();

/**
 * @param {number} received How many reports the caller has applied. If it missed one, it gets
 *   everything again.
 * @param {boolean} thorough Reread every style and box, and not only where something is seen to
 *   have changed.
 * @param {number | null} examinedId Reread them for this node, what is inside it and what is around
 *   it.
 */
function look(received, thorough, examinedId) {
  noteMutations(observer.takeRecords());
  const root = document.documentElement && know(document.documentElement);
  const fresh = received !== reports || received === 0 || root !== rootKnown;
  if (fresh) {
    epoch += 1;
    knownById.clear();
    // `document.open` drops every listener.
    watchActivity();
    watchInput();
    watchCauses();
  }
  [rootKnown, reports, report, walked, announced] = [root, received + 1, emptyReport(), 0, false];
  const skimmed = !fresh && !thorough && pageSize >= SMALL_PAGE;
  if (!skimmed) truncated = false;
  examine(knownById.get(examinedId ?? 0) ?? null);
  if (root) visitElement(root, 0, 0, !skimmed, 0);
  for (const orphan of orphans) if (!orphan.parent) forget(orphan);
  orphans = [];
  pageSize = skimmed ? Math.max(pageSize, walked) : walked;
  if (thorough)
    generatedFrom =
      generatedFrom + GENERATED_PER_LOOK < walked ? generatedFrom + GENERATED_PER_LOOK : 0;
  const focused = focusedElement();
  const page = {
    root: root?.id ?? 0,
    focused: focused ? know(focused).id : 0,
    title: sendable(document.title),
    url: location.href.slice(0, 8000),
    width: innerWidth,
    height: innerHeight,
    truncated,
    skimmed,
  };
  return JSON.stringify({ fresh, page, hasUnrelatedChanges, ...report });
}

/**
 * A text runs on through its neighbours, so its element is examined.
 * @param {Known | null} known
 */
function examine(known) {
  examined = known?.node.nodeType === Node.TEXT_NODE ? known.parent : known;
  examinedLineage = new Set();
  for (let outer = examined; outer; outer = outer.parent) {
    examinedLineage.add(outer);
    outer.stirredInside = true;
  }
}

/** @param {Known} known */
function forget(known) {
  if (!knownById.delete(known.id)) return;
  known.epoch = 0;
  report.gone.push(known.id);
  for (const child of known.children) if (child.parent === known) forget(child);
}

/** Returns whether the node is new to the caller. @param {Known} known */
function enrol(known) {
  if (known.epoch === epoch) return false;
  Object.assign(known, {
    epoch,
    edited: true,
    regrown: true,
    flags: -1,
    links: '',
    scroll: '',
    peeked: false,
  });
  known.box.fill(0);
  knownById.set(known.id, known);
  return true;
}

/**
 * Boxes are reported with the scrolling around them taken out, so that a scroll changes few of
 * them.
 * @param {Known} known
 * @param {number} left
 * @param {number} top
 * @param {boolean} reread
 * @param {number} depth
 */
function visitElement(known, left, top, reread, depth) {
  const element = /** @type {Element} */ (known.node);
  const isNew = enrol(known);
  const style = (known.style ??= getComputedStyle(element));
  const seen = element.checkVisibility(CAN_BE_SEEN);
  const isAround = examinedLineage.has(known);
  let deep = reread || known.edited || seen !== known.seen || known === examined;
  if (deep || !seen || isAround) {
    const looks = looksOf(element, style, seen);
    deep ||= looks !== known.looks;
    known.looks = looks;
  }
  known.seen = seen;
  walked += 1;
  if (known.edited) {
    report.elements.push([known.id, element.localName, attributesOf(element)]);
    known.field =
      FIELDS.has(element.localName) ||
      element.hasAttribute('contenteditable') ||
      hasEditContext(element);
    known.custom = element.localName.includes('-');
    known.linked = element.localName === 'label' || element.hasAttribute('aria-labelledby');
  }
  if (deep || known.field || known.regrown || known.generated || known.flags & TICKING)
    reportState(known, element, isNew);
  [known.edited, known.stirredInside] = [false, false];
  const holdsState = known.field && element.localName !== 'button';
  known.volatile =
    !seen ||
    holdsState ||
    known.linked ||
    known.generated !== '' ||
    (known.flags & (SCROLLS | TICKING)) !== 0 ||
    known.custom;
  if (known.looks & UNRENDERED) return;

  if (deep || known.regrown || isAround || known.scroll)
    reportBox(known, element.getBoundingClientRect(), left, top);
  if (known.linked) reportLinks(known, element);
  if (known.looks & SCROLLS || depth === 0 || known.scroll) {
    const scroll = known.looks & SCROLLS || depth === 0 ? scrollOf(element, style) : [0, 0, 0, 0];
    if (scroll.join() !== known.scroll) report.scrolls.push([known.id, scroll]);
    known.scroll = scroll.join();
    left += scroll[0];
    top += scroll[1];
  }
  if (depth >= MOST_LEVELS || walked >= MOST_NODES) {
    truncated = true;
    return;
  }
  const regrown = reportChildren(known, element);
  deep ||= regrown && known.children.length < SMALL_PAGE;
  if (!known.peeked && known.children.length === 0) offerPeek(known, element);
  for (const child of known.children) {
    if (
      !(deep || regrown || child.volatile || child.stirredInside || child.edited || child.regrown)
    )
      continue;
    if (child.node.nodeType === Node.TEXT_NODE)
      visitText(child, left, top, deep, known.children.length === 1 && !(known.looks & BOXLESS));
    else visitElement(child, left, top, deep, depth + 1);
    known.volatile ||= child.volatile;
  }
}

/**
 * @param {Known} known
 * @param {number} left
 * @param {number} top
 * @param {boolean} reread
 * @param {boolean} alone
 */
function visitText(known, left, top, reread, alone) {
  enrol(known);
  if (known.edited) {
    const text = /** @type {Text} */ (known.node).data;
    known.seen = /\S/.test(text);
    report.texts.push([known.id, known.seen ? sendable(text) : text.slice(0, 1)]);
    if (known.parent && isTicking(known.parent.node))
      reportState(known.parent, /** @type {Element} */ (known.parent.node), false);
  }
  // Text that is alone in its element takes that element's box.
  if ((reread || known.edited) && known.seen && !alone) {
    range.selectNodeContents(known.node);
    reportBox(known, range.getBoundingClientRect(), left, top);
  }
  [known.edited, known.regrown, known.volatile] = [false, false, false];
}

/** @param {Known} known @param {Element} element @param {boolean} isNew */
function reportState(known, element, isNew) {
  let flags =
    known.looks | (known.field ? stateOf(element) : 0) | (isTicking(element) ? TICKING : 0);
  if (element.localName === 'dialog' && element.matches(':modal')) flags |= MODAL;
  const value = known.field ? valueOf(element) : '';
  const inTurn =
    pageSize < SMALL_PAGE ||
    (walked >= generatedFrom && walked < generatedFrom + GENERATED_PER_LOOK);
  const rereads =
    (isNew || known.edited || known.generated || inTurn || examined) &&
    !(flags & UNRENDERED) &&
    !CHILDLESS.has(element.localName);
  const generated = rereads ? generatedOf(element) : '';
  if (flags !== known.flags || value !== known.value || generated !== known.generated) {
    Object.assign(known, { flags, value, generated });
    report.states.push([known.id, flags, sendable(value), sendable(generated)]);
  }
}

/** @param {Known} known @param {DOMRect} rect @param {number} left @param {number} top */
function reportBox(known, rect, left, top) {
  const { box } = known;
  const x = Math.round((rect.x + left) * 16) / 16;
  const y = Math.round((rect.y + top) * 16) / 16;
  const width = Math.round(rect.width * 16) / 16;
  const height = Math.round(rect.height * 16) / 16;
  if (x === box[0] && y === box[1] && width === box[2] && height === box[3]) return;
  known.box = [x, y, width, height];
  report.boxes.push([known.id, known.box]);
}

/** @param {Known} known @param {Element} element */
function reportLinks(known, element) {
  const links = linksOf(element);
  const written = JSON.stringify(links);
  if (written !== known.links) report.links.push([known.id, ...links]);
  known.links = written;
}

/** Returns whether they changed. @param {Known} known @param {Element} element */
function reportChildren(known, element) {
  // Neither a new shadow root nor a slot's new content shows as a mutation of this element.
  const shadow = element.shadowRoot ?? (known.peeked ? shadowOf(element) : null);
  const isSlot = known.looks & BOXLESS && element instanceof HTMLSlotElement;
  if (!known.regrown && !isSlot && shadow === known.shadow) return false;
  if (shadow && shadow !== known.shadow) observe(shadow);
  const children = childrenOf(element, shadow).map(know);
  const same =
    children.length === known.children.length &&
    children.every((child, at) => child === known.children[at]);
  if (same && !known.regrown) return false;
  for (const child of known.children) {
    if (child.parent === known) child.parent = null;
    orphans.push(child);
  }
  for (const child of children) child.parent = known;
  report.children.push([known.id, children.map((child) => child.id)]);
  Object.assign(known, { children, shadow, regrown: false });
  if (!known.peeked && !shadow && known.custom) offerPeek(known, element);
  return true;
}

/**
 * Scripts cannot see into a closed shadow root, so the caller is asked to.
 * @param {Known} known
 * @param {Element} element
 */
function offerPeek(known, element) {
  if (known.custom && !element.matches(':defined')) return;
  known.peeked = true;
  const suspect =
    known.custom ||
    ((element.localName === 'div' || element.localName === 'span') &&
      known.box[3] >= 8 &&
      known.box[2] >= 8);
  if (suspect && !known.shadow && peeks < MOST_PEEKS) {
    peeks += 1;
    report.peek.push(known.id);
  }
}

/** @param {ShadowRoot} root */
function adopt(root) {
  closedRoots.set(root.host, root);
  for (let outer = knownByNode.get(root.host) ?? null; outer; outer = outer.parent)
    outer.stirredInside = true;
}
