// Keeps the rows that leave the document during repeated actions: those that a virtualised
// list drops as it scrolls, and those that a "next" button replaces.
//
// After each step the document is copied, and compared with the copy from the step before.
// Rows that are gone are remembered under their parent, and put back when the page is read.

// parked has the copies of elements that a list has put out of sight, to reuse them later.
// They still show an old row, but not at its place.
const parked = new WeakSet();
const PARKED_ABOVE = -5000;

// A Survey is a copy of the document, with the position of each element on the screen.
class Survey {
  nodeOf = new Map(); // from a copy to its element
  copyOf = new Map();
  boxes = new Map(); // by copy
  kept = new Map(); // from a copy to the rows that it has lost, by signature
  signatures = new Map();
  changes = globalThis.watch?.changes;

  constructor() {
    const pairs = [];
    this.document = flatDocument(pairs);
    const scrolled = new Map(); // by copy: how far its content is scrolled, with its ancestors'
    for (const [node, copy] of pairs) {
      this.nodeOf.set(copy, node);
      this.copyOf.set(node, copy);
      const box = node.getBoundingClientRect();
      // An element with "display: contents" has no box of its own.
      this.boxes.set(copy, box.height > 0 ? box : node.firstElementChild?.getBoundingClientRect() ?? box);
      const around = scrolled.get(copy.parentNode) ?? 0;
      scrolled.set(copy, around + node.scrollTop);
      if (box.height > 0 && (box.top + around < PARKED_ABOVE || !node.checkVisibility({visibilityProperty: true}))) parked.add(copy);
    }
  }

  // signature identifies a row by its content, since a list may reuse its elements.
  signature(copy) {
    if (!this.signatures.has(copy)) {
      const values = name => [copy, ...copy.querySelectorAll(`[${name}]`)].map(e => e.getAttribute(name) ?? "").join("");
      this.signatures.set(copy, copy.textContent.trim() + values("href") || values("src"));
    }
    return this.signatures.get(copy);
  }

  top(copy) {
    return this.boxes.get(copy)?.top ?? 0;
  }

  inScreenOrder(copies) {
    return copies.toSorted((a, b) => this.top(a) - this.top(b) || this.boxes.get(a)?.left - this.boxes.get(b)?.left);
  }

  // restore puts the kept rows back into a part of the copy.
  restore(root) {
    for (const [parent, rows] of this.kept) {
      if (!root.contains(parent)) continue;
      const shapes = new Set([...rows.values()].map(shapeOf));
      const shown = [...parent.children].filter(child => shapes.has(shapeOf(child)));
      const place = parent.insertBefore(this.document.createComment(""), shown[0] ?? null);
      const all = new Map(rows);
      for (const row of this.inScreenOrder(shown)) {
        const signature = this.signature(row);
        if (!signature) continue;
        addRow(all, signature, row);
        row.remove();
      }
      for (const row of all.values()) place.before(row);
      place.remove();
      this.kept.delete(parent);
    }
    return root;
  }
}

// addRow keeps rows in the order in which they were shown.
function addRow(rows, signature, row) {
  if (rows.has(signature) && parked.has(row)) return;
  if (parked.has(rows.get(signature))) rows.delete(signature);
  rows.set(signature, row);
}

function shapeOf(element) {
  return element.localName + "." + (element.classList[0] ?? "");
}

// compare moves the kept rows from one survey to the next, and adds those that findLost
// picks among a parent's changed children. It returns how many it has added.
function compare(before, now, findLost) {
  const holders = new Set(); // the copies that have kept rows inside
  for (let copy of before.kept.keys()) {
    for (; copy && !holders.has(copy); copy = copy.parentNode) holders.add(copy);
  }
  let added = 0;
  const pairs = [[before.document.body, now.document.body]];
  for (const [old, parent] of pairs) {
    if (!old || !parent) continue;
    const children = [...parent.children];
    const bySignature = new Map(children.map(child => [now.signature(child), child]));
    const fresh = Map.groupBy(children.filter(child => !before.copyOf.has(now.nodeOf.get(child))), shapeOf);
    const changed = [];
    for (const row of old.children) {
      const signature = before.signature(row);
      const same = now.copyOf.get(before.nodeOf.get(row));
      const equal = same && now.signature(same) == signature ? same : bySignature.get(signature);
      if (equal && holders.has(row)) {
        pairs.push([row, equal]);
      } else if (!equal && (signature || holders.has(row))) {
        changed.push({row, same, successor: same ?? fresh.get(shapeOf(row))?.shift()});
      }
    }
    const rows = before.kept.get(old) ?? new Map();
    const lost = new Set(findLost({before, now, old, changed, isList: rows.size > 0}));
    for (const {row, successor} of changed) {
      if (successor && !lost.has(row)) pairs.push([row, successor]);
      else if (holders.has(row)) lost.add(row);
    }
    for (const row of before.inScreenOrder([...lost])) {
      if (!rows.has(before.signature(row))) added++;
      addRow(rows, before.signature(row), holders.has(row) ? before.restore(row) : row);
    }
    if (rows.size > 0) now.kept.set(parent, rows);
  }
  return added;
}

// scrolledAway finds the rows that have gone after they left the screen. What changes in
// view, such as a spinner, was only a placeholder. distances says how far each element has
// been scrolled since the earlier survey.
function scrolledAway(distances) {
  return ({before, now, old, changed, isList}) => {
    let distance = 0, viewTop = 0;
    for (let copy = old; copy; copy = copy.parentElement) {
      const node = before.nodeOf.get(copy);
      if (!distances.has(node)) continue;
      distance += distances.get(node);
      if (node != document.scrollingElement) viewTop = Math.max(viewTop, node.getBoundingClientRect().top);
    }
    const byShape = Map.groupBy(old.children, shapeOf);
    const lost = changed.filter(({row, same}) => {
      const box = before.boxes.get(row);
      if (!box?.height || (isList ? box.top : box.bottom - 1) - distance >= viewTop) return false;
      const reused = same && Math.abs(now.top(same) - (box.top - distance)) > box.height / 2 && byShape.get(shapeOf(row)).length > 1;
      return !same || reused;
    });
    // The rows before a lost one are kept with it, so that all stay in their order.
    const nowParked = [...old.children].filter(row => !parked.has(row) && parked.has(now.copyOf.get(before.nodeOf.get(row))));
    const shapes = new Set([...lost.map(({row}) => row), ...nowParked].map(shapeOf));
    const isChanged = new Set(changed.map(({row}) => row));
    const passed = row => !isChanged.has(row) && before.signature(row) && before.boxes.get(row)?.bottom - distance < viewTop;
    return [...lost.map(({row}) => row), ...[...shapes].flatMap(shape => byShape.get(shape).filter(passed))];
  };
}

// isExtended reports whether an element has grown around its earlier text.
function isExtended(old, successor) {
  const text = old.textContent;
  const middle = text.slice(text.length / 4, text.length * 3 / 4);
  return successor?.textContent.length > text.length && middle.length > 10 && successor.textContent.includes(middle);
}

// replacedRows finds the rows of a list, if most of them have been replaced.
function replacedRows({old, changed, isList}) {
  const replaced = changed.filter(({row, successor}) => !isExtended(row, successor)).map(({row}) => row);
  const byShape = Map.groupBy(old.children, shapeOf);
  return [...Map.groupBy(replaced, shapeOf)]
    .filter(([shape, rows]) => isList && rows.length > byShape.get(shape).length / 2 || rows.length >= Math.max(2, byShape.get(shape).length / 2))
    .flatMap(([, rows]) => rows);
}

// replacedParts is for a page that shows one record at a time. It finds the parts of the
// body that have lost their text.
function replacedParts({before, old, changed}) {
  if (old != before.document.body) return [];
  return changed.filter(({row, successor}) => !isExtended(row, successor)).map(({row}) => row);
}

// Rows follows a document through its steps.
class Rows {
  survey = null;
  distances = new Map();

  begin() {
    this.update(scrolledAway(this.distances));
  }

  scrolled(scroller, distance) {
    this.distances.set(scroller, (this.distances.get(scroller) ?? 0) + distance);
  }

  afterScroll() {
    if (this.survey.changes != watch.changes) this.begin();
  }

  // afterClick is told whether the page has lost much of its text.
  afterClick(isReplaced) {
    const before = this.survey;
    if (this.update(replacedRows) == 0 && isReplaced && this.survey.kept.size == before.kept.size) {
      this.survey = before;
      this.update(replacedParts);
    }
  }

  update(findLost) {
    const before = this.survey;
    this.survey = new Survey();
    const added = before ? compare(before, this.survey, findLost) : 0;
    this.distances = new Map();
    return added;
  }

  // document returns the document with its kept rows, or null if there are none.
  document() {
    if (this.survey) this.begin();
    return this.survey?.kept.size > 0 ? this.survey.restore(this.survey.document) : null;
  }
}
