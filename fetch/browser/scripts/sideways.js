// Scrolls what has its scroll bar at the bottom.
//
// A strip is a list that runs sideways, and fits on the screen from top to bottom. It is
// scrolled like any other list. A table that scrolls both ways is only checked for columns
// that it has not drawn.

function scrollsSideways(element) {
  if (!(element.scrollWidth > element.clientWidth + 1)) return false;
  const overflow = getComputedStyle(element).overflowX;
  return element == document.scrollingElement ? !/hidden|clip/.test(overflow) : /auto|scroll/.test(overflow) && !element.matches("textarea, select, pre");
}

function isStrip(element) {
  if (!scrollsSideways(element) || element.clientHeight < SMALLEST_SCROLLER) return false;
  if (element == document.scrollingElement) return element.scrollHeight <= innerHeight + 1;
  return element.clientHeight <= innerHeight && !withOuter(element).some(e => scrolls(e) && e.clientHeight <= element.clientHeight);
}

// withOuter returns an element and those that it is in.
function withOuter(element) {
  const all = [];
  for (let e = element; e; e = e.parentElement ?? e.getRootNode().host) all.push(e);
  return all;
}

// forward is the sign of the direction in which an element's content runs.
function forward(element) {
  return getComputedStyle(element).direction == "rtl" ? -1 : 1;
}

// turned has the strips that have been scrolled, to which uprightIn applies.
const turned = new WeakSet();

// uprightIn returns a function that gives a box the place that it would have if the strip
// ran downwards. So rows.js and match.js need to know only one direction.
function uprightIn(strip) {
  const view = viewOf(strip), sign = forward(strip);
  return box => new DOMRect(view.left + box.top - view.top, view.top + (sign > 0 ? box.left - view.left : view.right - box.right), box.height, box.width);
}

// Strips scrolls the strips of a page.
class Strips {
  states = new WeakMap(); // by element

  stateOf(strip) {
    if (!this.states.has(strip)) this.states.set(strip, {reached: 0, firstWidth: strip.scrollWidth, lines: new Set(), stuckAt: null});
    return this.states.get(strip);
  }

  hasRoom(strip, end = Infinity) {
    return Math.abs(strip.scrollLeft) + strip.clientWidth < Math.min(end, strip.scrollWidth) - 2 && this.stateOf(strip).stuckAt !== strip.scrollWidth;
  }

  hasGrown(strip) {
    return strip.scrollWidth > this.stateOf(strip).firstWidth + GROWTH_PIXELS;
  }

  isOnScreen(strip) {
    const view = viewOf(strip), middle = view.top + view.height / 2;
    return middle > 0 && middle < innerHeight;
  }

  // scroll moves a strip by less than its width, and returns how far.
  scroll(strip) {
    const state = this.stateOf(strip), from = Math.abs(strip.scrollLeft), known = state.lines.size;
    for (const line of strip.innerText.split("\n")) state.lines.add(line);
    // A carousel jumps back at its end, and shows the same again.
    const comesRound = from < state.reached - strip.clientWidth / 2 && state.lines.size == known;
    if (!comesRound) strip.scrollBy({left: forward(strip) * 0.8 * Math.min(strip.clientWidth, innerWidth), behavior: "instant"});
    state.reached = Math.abs(strip.scrollLeft);
    if (state.reached <= from) state.stuckAt = strip.scrollWidth;
    return state.reached - from;
  }
}

// A WideBox is scrolled to its far side and back, to see whether it draws more text there.
class WideBox {
  constructor(element) {
    this.element = element;
    this.start = element.scrollLeft;
    this.texts = new Map(this.cells().map(cell => [cell, cell.textContent]));
    this.edge = this.texts.keys().reduce((most, cell) => Math.max(most, this.placeOf(cell)), 0);
    element.scrollTo({left: forward(element) * element.scrollWidth, behavior: "instant"});
  }

  cells() {
    return elementsIn(this.element).filter(e => e.childElementCount == 0 && e.textContent.trim() && e.checkVisibility());
  }

  placeOf(cell) {
    const view = viewOf(this.element);
    return uprightIn(this.element)(cell.getBoundingClientRect()).top - view.top + Math.abs(this.element.scrollLeft);
  }

  // finish reports whether it has.
  finish() {
    const drawsMore = this.cells().some(cell => this.texts.get(cell) != cell.textContent && this.placeOf(cell) > this.edge + GROWTH_PIXELS);
    this.element.scrollTo({left: this.start, behavior: "instant"});
    return drawsMore;
  }
}
