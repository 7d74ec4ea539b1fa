// Finds which child of an element is which after a step. A list may reuse its elements, so
// a row is known by its content. Rows that are completely equal are known by their position.

// matchRows returns a map from the children of old to those of parent that are the same
// rows. distance and viewTop are as in scrollOf.
function matchRows({before, now, old, parent, distance, viewTop, afterClick}) {
  const earlier = Map.groupBy(before.inScreenOrder([...old.children]), row => before.signature(row));
  const later = Map.groupBy(now.inScreenOrder([...parent.children]), row => now.signature(row));
  const elementNow = row => now.copyOf.get(before.nodeOf.get(row));
  const hasMoved = distance != 0 && (before.kept.has(old) || !isUnchanged({before, now, old, parent}));
  const shift = hasMoved ? shiftOf({before, now, earlier, later, distance}) : 0;
  const matches = new Map();
  for (const [signature, rows] of earlier) {
    const free = new Set(later.get(signature));
    const isOnly = rows.length == 1 && free.size == 1;
    const match = find => {
      for (const row of rows) {
        const found = !matches.has(row) && find(row);
        if (free.delete(found)) matches.set(row, found);
      }
    };
    const first = () => free.values().next().value;
    if (!hasMoved || !signature) {
      match(elementNow);
      match(first);
      continue;
    }
    match(row => free.values().find(copy => isAt(now.boxes.get(copy), before.boxes.get(row), shift)));
    match(row => parked.has(elementNow(row)) && elementNow(row));
    if (distance < 0) continue;
    // A row that has left at the top is not the equal one that has come in below.
    match(row => (before.top(row) + shift >= viewTop || isOnly && now.top(first()) <= before.top(row) + 1) && first());
  }
  if (afterClick && !hasMoved) unmatchAcrossPages(matches, old, parent);
  return matches;
}

// unmatchAcrossPages is for a list whose rows a click has replaced. A row that is on both
// pages is the same row only if it has kept its place, as a heading or a total does.
function unmatchAcrossPages(matches, old, parent) {
  const later = Map.groupBy(parent.children, shapeOf);
  for (const [shape, rows] of Map.groupBy(old.children, shapeOf)) {
    if (rows.filter(row => matches.has(row)).length >= rows.length / 2) continue;
    rows.forEach((row, i) => {
      const samePlace = [later.get(shape)?.[i], later.get(shape)?.at(i - rows.length)];
      if (!samePlace.includes(matches.get(row))) matches.delete(row);
    });
  }
}

// driftOf returns how far a list's rows have moved in what scrolls, as they do when the rows
// above them are removed and leave no gap.
function driftOf(before, now, matches) {
  const drifts = [...matches].filter(([row, equal]) => before.signature(row) && !parked.has(row) && !parked.has(equal))
    .map(([row, equal]) => now.place(equal) - before.place(row)).sort((a, b) => a - b);
  return drifts[drifts.length >> 1] ?? 0;
}

// jumpOf returns how far the page itself has scrolled a list, as it may to show the top
// again. If most rows are still there, it has only made up for rows that it has removed.
function jumpOf({before, now, old, parent}) {
  const stayed = [...old.children].filter(row => {
    const copy = now.copyOf.get(before.nodeOf.get(row));
    return copy && now.signature(copy) == before.signature(row);
  });
  return stayed.length > old.children.length / 3 ? 0 : now.scrolled.get(parent) - before.scrolled.get(old);
}

function isAt(box, earlierBox, shift) {
  return box && earlierBox && Math.abs(box.top - earlierBox.top - shift) <= earlierBox.height / 2 &&
    Math.abs(box.left - earlierBox.left) <= earlierBox.width / 2;
}

// isUnchanged reports whether an element has the same children, at the same places in it.
function isUnchanged({before, now, old, parent}) {
  const children = [...parent.children];
  const offset = (survey, copy) => survey.top(copy) - survey.top(copy.parentNode) + survey.ownScroll(copy.parentNode);
  return old.children.length == children.length && [...old.children].every((row, i) =>
    before.nodeOf.get(row) == now.nodeOf.get(children[i]) && before.signature(row) == now.signature(children[i]) &&
    Math.abs(offset(before, row) - offset(now, children[i])) < 1);
}

// shiftOf returns how far a list's rows have moved on the screen. That is not the distance
// that was scrolled if the page has changed above them, which the unique rows reveal.
function shiftOf({before, now, earlier, later, distance}) {
  const error = shift => Math.abs(shift + distance);
  const shifts = [...earlier]
    .filter(([signature, rows]) => signature && rows.length == 1 && later.get(signature)?.length == 1)
    .map(([signature, [row]]) => now.top(later.get(signature)[0]) - before.top(row))
    .sort((a, b) => error(a) - error(b));
  return shifts.find((shift, i) => error(shift) < Math.abs(distance) / 2 || Math.abs(shift - shifts[i + 1]) < 2) ?? -distance;
}
