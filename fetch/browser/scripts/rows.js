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
  scrolled = new Map(); // by copy: how far its content is scrolled, with its ancestors'
  kept = new Map(); // from a copy to the List of the rows that it has lost
  identities = new Map(); // by copy
  signatures = new Map();
  changes = globalThis.watch?.changes;

  // offsets has how far scripts have scrolled each element.
  constructor(offsets) {
    const pairs = [];
    this.document = flatDocument(pairs);
    const upright = new Map(); // by copy: the function for the boxes in a strip
    for (const [node, copy] of pairs) {
      this.nodeOf.set(copy, node);
      this.copyOf.set(node, copy);
      const turn = upright.get(copy.parentNode), isOwnStrip = turned.has(node);
      if (turn || isOwnStrip) upright.set(copy, isOwnStrip ? uprightIn(node) : turn);
      const boxOf = e => turn ? turn(e.getBoundingClientRect()) : e.getBoundingClientRect();
      const box = boxOf(node);
      // An element with "display: contents" has no box of its own.
      this.boxes.set(copy, box.height > 0 || !node.firstElementChild ? box : boxOf(node.firstElementChild));
      const around = this.scrolled.get(copy.parentNode) ?? 0;
      this.scrolled.set(copy, around + ((isOwnStrip ? Math.abs(node.scrollLeft) : node.scrollTop) || (offsets.get(node) ?? 0)));
      if (box.height > 0 && (box.top + around < PARKED_ABOVE || !node.checkVisibility({visibilityProperty: true}))) parked.add(copy);
    }
  }

  // signature is a row's content, by which it is found again.
  signature(copy) {
    if (!this.signatures.has(copy)) {
      const values = name => [copy, ...copy.querySelectorAll(`[${name}]`)].map(e => e.getAttribute(name) ?? "").join("");
      this.signatures.set(copy, copy.textContent.trim() + values("href") || values("src"));
    }
    return this.signatures.get(copy);
  }

  // identity returns an object that stands for a row in every survey that has it.
  identity(copy) {
    if (!this.identities.has(copy)) this.identities.set(copy, {signature: this.signature(copy)});
    return this.identities.get(copy);
  }

  // place is the top of an element in what scrolls.
  place(copy) {
    return this.top(copy) + (this.scrolled.get(copy.parentNode) ?? 0);
  }

  ownScroll(copy) {
    return this.scrolled.get(copy) - (this.scrolled.get(copy.parentNode) ?? 0);
  }

  top(copy) {
    return this.boxes.get(copy)?.top ?? 0;
  }

  inScreenOrder(copies) {
    return copies.toSorted((a, b) => this.top(a) - this.top(b) || this.boxes.get(a)?.left - this.boxes.get(b)?.left);
  }

  // restore puts the kept rows back into a part of the copy.
  restore(root) {
    for (const [parent, {rows}] of this.kept) {
      if (!root.contains(parent)) continue;
      const shapes = new Set([...rows.values()].map(shapeOf));
      const shown = [...parent.children].filter(child => shapes.has(shapeOf(child)));
      const place = parent.insertBefore(this.document.createComment(""), shown[0] ?? null);
      const all = new Map(rows);
      for (const row of this.inScreenOrder(shown)) {
        if (!this.signature(row)) continue;
        addRow(all, this.identity(row), row);
        row.remove();
      }
      for (const row of all.values()) place.before(row);
      place.remove();
      this.kept.delete(parent);
    }
    return root;
  }

  // wholeDocument returns a document with the kept rows, and leaves the survey as it is.
  wholeDocument() {
    const kept = new Map(this.kept);
    const children = [...kept.keys()].map(parent => [parent, [...parent.childNodes]]);
    const whole = this.restore(this.document).cloneNode(true);
    for (const [parent, nodes] of children) {
      parent.replaceChildren();
      for (const node of nodes) parent.append(node);
    }
    this.kept = kept;
    return whole;
  }
}

// A List has the rows that an element has lost.
class List {
  rows = new Map(); // by identity
  furthest = -Infinity; // the place of the lowest of them

  // add reports whether the row is new to the list.
  add(identity, row, place) {
    const isNew = !this.rows.has(identity);
    addRow(this.rows, identity, row);
    if (!parked.has(row)) this.furthest = Math.max(this.furthest, place);
    return isNew;
  }

  // recognize gives rows that the list shows again their earlier identities. A row that is
  // equal to a kept one is such a row if the list has gone back, or if a click has brought
  // nothing new.
  recognize(survey, parent, arrived, afterClick) {
    if (this.rows.size == 0) return;
    const known = Map.groupBy(this.rows.keys(), identity => identity.signature);
    const allKnown = arrived.every(row => known.has(survey.signature(row)));
    if (afterClick && !allKnown) this.furthest = -Infinity;
    const isRepeat = row => afterClick ? allKnown : survey.place(row) < this.furthest + survey.boxes.get(row)?.height / 2;
    const shown = new Set([...parent.children].map(row => survey.identities.get(row)));
    for (const row of survey.inScreenOrder(arrived)) {
      const equal = known.get(survey.signature(row)) ?? [];
      const identity = parked.has(row) ? equal[0] : isRepeat(row) && equal.find(earlier => !shown.has(earlier));
      if (!identity) continue;
      survey.identities.set(row, identity);
      shown.add(identity);
    }
  }
}

// addRow keeps rows in the order in which they were shown.
function addRow(rows, identity, row) {
  if (rows.has(identity) && parked.has(row)) return;
  if (parked.has(rows.get(identity))) rows.delete(identity);
  rows.set(identity, row);
}

function shapeOf(element) {
  return element.localName + "." + (element.classList[0] ?? "");
}

// withAncestors returns a set of some copies and all that they are in.
function withAncestors(copies) {
  const all = new Set();
  for (let copy of copies) {
    for (; copy && !all.has(copy); copy = copy.parentNode) all.add(copy);
  }
  return all;
}

// displaced returns the copies of the elements that have gone, or have moved in what scrolls.
function displaced(before, now) {
  return before.boxes.keys().filter(copy => {
    const same = now.copyOf.get(before.nodeOf.get(copy));
    return before.boxes.get(copy).height > 0 && (!same || Math.abs(now.place(same) - before.place(copy)) > 2);
  });
}

// scrollOf returns how far an element's content has been scrolled since a survey, and where
// on the screen it goes out of view.
function scrollOf(survey, copy, distances) {
  let distance = 0, viewTop = 0;
  for (; copy; copy = copy.parentElement) {
    const node = survey.nodeOf.get(copy);
    if (!distances.has(node)) continue;
    distance += distances.get(node);
    if (node != document.scrollingElement) viewTop = Math.max(viewTop, node.getBoundingClientRect().top);
  }
  return {distance, viewTop};
}

// compare moves the kept rows from one survey to the next, and adds those that findLost
// picks among a parent's changed children. It returns how many it has added. distances says
// how far each element has been scrolled in between.
function compare(before, now, {findLost, distances, afterClick}) {
  const holders = withAncestors(before.kept.keys());
  // Equal rows can take each other's place, and leave the text around them as it was.
  const rearranged = withAncestors(distances.size > 0 ? displaced(before, now) : []);
  let added = 0;
  const pairs = [[before.document.body, now.document.body]];
  for (const [old, parent] of pairs) {
    if (!old || !parent) continue;
    const scroll = scrollOf(before, old, distances);
    const jump = scroll.distance == 0 && !afterClick && before.kept.has(old) ? jumpOf({before, now, old, parent}) : 0;
    const matches = matchRows({before, now, old, parent, distance: scroll.distance + jump, viewTop: scroll.viewTop, afterClick});
    const fresh = Map.groupBy([...parent.children].filter(child => !before.copyOf.has(now.nodeOf.get(child))), shapeOf);
    const changed = [];
    for (const row of old.children) {
      const same = now.copyOf.get(before.nodeOf.get(row));
      const equal = matches.get(row);
      if (equal) {
        now.identities.set(equal, before.identity(row));
        if (holders.has(row) || equal == same && rearranged.has(row)) pairs.push([row, equal]);
      } else if (before.signature(row) || holders.has(row)) {
        changed.push({row, same, successor: same ?? fresh.get(shapeOf(row))?.shift()});
      }
    }
    const list = before.kept.get(old) ?? new List();
    const arrived = [...parent.children].filter(child => !now.identities.has(child) && now.signature(child));
    const lost = new Set(findLost({before, now, old, changed, scroll, isList: list.rows.size > 0}));
    if (jump < 0) {
      const shapes = new Set([...list.rows.values()].map(shapeOf));
      for (const {row} of changed) if (shapes.has(shapeOf(row))) lost.add(row);
    }
    for (const {row, successor} of changed) {
      if (successor && !lost.has(row)) pairs.push([row, successor]);
      else if (holders.has(row)) lost.add(row);
    }
    for (const row of before.inScreenOrder([...lost])) {
      const identity = before.identity(row), place = before.place(row);
      const isNew = list.add(identity, holders.has(row) ? before.restore(row) : row, place);
      if (isNew) added++;
    }
    list.furthest += driftOf(before, now, matches);
    list.recognize(now, parent, arrived, afterClick);
    if (list.rows.size > 0) now.kept.set(parent, list);
  }
  return added;
}

// scrolledAway finds the rows that have gone after they left the screen. What changes in
// view, such as a spinner, was only a placeholder.
function scrolledAway({before, now, old, changed, isList, scroll: {distance, viewTop}}) {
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
  distances = new Map(); // that elements have been scrolled since the survey
  offsets = new Map(); // that scripts have scrolled them in all
  clicked = false; // the last step was a click

  begin() {
    this.update(scrolledAway);
  }

  scrolled(scroller, distance, {byScript} = {}) {
    this.clicked = false;
    if (byScript) this.offsets.set(scroller, (this.offsets.get(scroller) ?? 0) + distance);
    this.distances.set(scroller, (this.distances.get(scroller) ?? 0) + distance);
  }

  afterScroll() {
    if (this.survey.changes != watch.changes || this.survey.kept.size > 0) this.begin();
  }

  // afterClick is told whether the page has lost much of its text.
  afterClick(isReplaced) {
    this.clicked = true;
    const before = this.survey;
    if (this.update(replacedRows) == 0 && isReplaced && this.survey.kept.size == before.kept.size) {
      this.survey = before;
      this.update(replacedParts);
    }
  }

  update(findLost) {
    const before = this.survey;
    this.survey = new Survey(this.offsets);
    const added = before ? compare(before, this.survey, {findLost, distances: this.distances, afterClick: this.clicked}) : 0;
    this.distances = new Map();
    return added;
  }

  // document returns the document with its kept rows, or null if there are none.
  document() {
    if (this.survey) this.begin();
    return this.survey?.kept.size > 0 ? this.survey.wholeDocument() : null;
  }
}
