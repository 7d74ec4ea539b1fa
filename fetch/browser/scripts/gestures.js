// Scrolls the boxes that a script moves, often by a CSS transform, and that have no scroll
// bar of their own. Nothing marks such a box, so each one that hides text below its edge is
// given a user's input, which gesture.go sends, and is watched for movement.

const SMALLEST_CLIPPED = 150; // pixels
const CONTENT_DEPTH = 8; // levels in which to look for a box's content
const PROBE_PIXELS = 100, MOVED_PIXELS = 5;
const REST_MS = 100, REST_FRAMES = 3, LONGEST_MOVE_MS = 3000;
// A library may learn of its new rows some time after they have come.
const SECOND_TRY_MS = 1000;

function clips(element) {
  return /hidden|clip/.test(getComputedStyle(element).overflowY);
}

function viewOf(element) {
  const root = document.documentElement;
  return element == root ? new DOMRect(0, 0, root.clientWidth, innerHeight) : element.getBoundingClientRect();
}

// contentOf returns what fills a box from side to side. That leaves out the tiles of a map.
function contentOf(box) {
  const found = [], width = viewOf(box).width;
  let level = [box];
  for (let depth = 0; depth < CONTENT_DEPTH; depth++) {
    const children = level.flatMap(e => [...(e.shadowRoot ?? e).children]).filter(e => e.offsetWidth >= width / 2);
    for (const child of children) found.push(child);
    level = children.filter(e => getComputedStyle(e).overflowY == "visible");
  }
  return found;
}

function listensForDrag(element) {
  return !element.dispatchEvent(new Event("trawl-is-draggable", {cancelable: true, composed: true}));
}

// ClippedBox is an element that may scroll by script.
class ClippedBox {
  gesture = null; // the one that has moved it
  gain = null; // pixels moved for each pixel of that gesture
  stuck = null; // the last state in which it did not move

  constructor(element) {
    this.element = element;
  }

  hidesText() {
    const edge = viewOf(this.element).bottom + MOVED_PIXELS;
    return contentOf(this.element).some(e => e.getBoundingClientRect().bottom > edge && e.textContent.trim());
  }

  extent() {
    return contentOf(this.element).reduce((most, e) => Math.max(most, e.offsetHeight), 0);
  }

  // mayBeDragged keeps presses away from other boxes, which may take one for a click.
  mayBeDragged() {
    return [this.element, ...this.element.children].some(listensForDrag) || contentOf(this.element).some(e => getComputedStyle(e).transform != "none");
  }

  // onScreen returns the part that input can reach, or null if that is too small.
  onScreen() {
    const view = viewOf(this.element);
    const [left, top] = [Math.max(view.left, 0), Math.max(view.top, 0)];
    const part = new DOMRect(left, top, Math.min(view.right, innerWidth) - left, Math.min(view.bottom, innerHeight) - top);
    return part.width > 0 && part.height >= SMALLEST_CLIPPED / 2 ? part : null;
  }

  mayMove() {
    if (!this.onScreen() || !this.gesture && !this.hidesText()) return false;
    if (this.stuck?.extent !== this.extent()) return true;
    return this.gesture != null && !this.stuck.twice && performance.now() - this.stuck.at > SECOND_TRY_MS && this.hidesText();
  }

  markStuck() {
    const extent = this.extent();
    this.stuck = {extent, at: performance.now(), twice: this.stuck?.extent === extent};
  }

  // gestures returns those to try, in order. A list that scrolls by the wheel may still load
  // more only when it is pulled past its end.
  gestures() {
    const all = this.mayBeDragged() ? ["wheel", "touch", "drag"] : ["wheel"];
    return [...new Set([this.gesture ?? "wheel", ...all])];
  }
}

// untilRest waits until some elements have stopped moving, and reports whether they have.
async function untilRest(elements, side = "top") {
  const began = performance.now();
  let places = [], since = began, frames = 0;
  while (frames < REST_FRAMES || performance.now() - since < REST_MS) {
    const latest = elements.map(e => e.getBoundingClientRect()[side]);
    frames++;
    if (!latest.every((place, i) => Math.abs(place - places[i]) < 1)) {
      if (performance.now() - began > LONGEST_MOVE_MS) return false;
      [places, since, frames] = [latest, performance.now(), 0];
    }
    await nextFrame();
  }
  return true;
}

// preventDefaults keeps gestures from scrolling the page, selecting text and clicking.
function preventDefaults(signal) {
  const options = {passive: false, signal};
  for (const type of ["wheel", "touchmove", "dragstart", "selectstart"]) addEventListener(type, event => event.preventDefault(), options);
  addEventListener("click", event => {
    event.preventDefault();
    event.stopImmediatePropagation();
  }, {...options, capture: true});
}

// uncover lets input at a point reach a box, until the animations that it returns are cancelled.
function uncover(box, x, y) {
  const hits = box.getRootNode().elementsFromPoint(x, y);
  const covers = hits.slice(0, Math.max(hits.findIndex(e => box.contains(e)), 0));
  return covers.map(cover => cover.animate({pointerEvents: ["none", "none"]}, {fill: "both"}));
}

// Attempt is one gesture on a box. While it lasts, the input reaches the box through
// whatever covers it, and has none of the browser's own effects.
class Attempt {
  listeners = new AbortController();
  uncovered = [];

  constructor(box, gesture) {
    this.box = box;
    this.gesture = gesture;
  }

  // begin returns the input to send, or null if the box cannot be reached or never rests.
  async begin() {
    const part = this.box.onScreen();
    if (!part) return null;
    const x = part.left + part.width / 2, y = part.top + 0.9 * part.height;
    this.watched = [y, part.top + part.height / 2].flatMap(at => this.contentAt(x, at));
    if (this.watched.length == 0 || !this.box.gesture && !await untilRest(this.watched)) return null;
    this.tops = this.watched.map(e => e.getBoundingClientRect().top);
    preventDefaults(this.listeners.signal);

    // The first movement is short, since a library may multiply it.
    const screen = 0.8 * part.height;
    this.pixels = this.box.gesture ? screen / Math.max(this.box.gain, 1) : Math.min(screen, PROBE_PIXELS);
    return {kind: this.gesture, x, y, dy: this.pixels};
  }

  // contentAt returns the box's elements at a point, the outermost first.
  contentAt(x, y) {
    const box = this.box.element;
    const first = box.getRootNode().elementsFromPoint(x, y).find(e => box.contains(e));
    this.uncovered.push(...uncover(box, x, y));
    const chain = [];
    for (let e = first; e && e != box; e = e.parentElement) chain.unshift(e);
    return chain.length > 0 ? chain : [...box.children];
  }

  // end returns how far the content has moved up.
  async end() {
    if (this.tops) await untilRest(this.watched);
    this.listeners.abort();
    for (const animation of this.uncovered) animation.cancel();
    const distances = this.tops?.map((top, i) => this.watched[i].isConnected ? top - this.watched[i].getBoundingClientRect().top : 0);
    return distances?.find(distance => distance >= MOVED_PIXELS) ?? 0;
  }
}

// Gestures chooses the box and the gesture to try next.
class Gestures {
  boxes = new WeakMap(); // by element
  // A list of cards may clip the text of each, and one of them stands for all.
  stillShapes = new Set();
  attempt = null;
  untried = []; // the other gestures for its box

  // boxesIn returns the boxes among some elements, the largest first.
  boxesIn(elements) {
    const root = document.documentElement;
    const isLocked = clips(root) || document.body && clips(document.body) || root.scrollHeight <= innerHeight + 1;
    const isClipped = e => e == root ? isLocked :
      e.clientHeight >= SMALLEST_CLIPPED && (e.scrollHeight > e.clientHeight || this.boxes.get(e)?.gesture) && clips(e);
    const area = e => viewOf(e).width * viewOf(e).height;
    return elements.filter(isClipped).sort((a, b) => area(b) - area(a)).map(e => {
      if (!this.boxes.has(e)) this.boxes.set(e, new ClippedBox(e));
      return this.boxes.get(e);
    });
  }

  movable(boxes) {
    return boxes.find(box => (box.stuck || box.gesture || !this.stillShapes.has(cardShape(box))) && box.mayMove());
  }

  // next returns the input to send, or null if no box may move.
  async next(boxes) {
    for (;;) {
      const box = this.untried.length > 0 ? this.attempt.box : this.movable(boxes);
      if (!box) return null;
      if (this.untried.length == 0) this.untried = box.gestures();
      this.attempt = new Attempt(box, this.untried.shift());
      const input = await this.attempt.begin();
      if (input) return input;
      this.untried = [];
      await this.finish();
    }
  }

  // finish returns the element of the last gesture, and how far its content has moved.
  async finish() {
    const {box, gesture, pixels} = this.attempt;
    const distance = await this.attempt.end();
    if (distance > 0) {
      box.gesture = gesture;
      box.gain ??= distance / pixels;
      box.stuck = null;
      this.untried = [];
    } else if (this.untried.length == 0) {
      box.markStuck();
      if (!box.gesture) this.stillShapes.add(cardShape(box));
    }
    return {element: box.element, distance};
  }
}

function cardShape({element}) {
  return [element.localName, element.className, element.id, element.clientWidth, element.clientHeight].join();
}
