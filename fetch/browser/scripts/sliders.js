// Advances sliders: rows of slides that a script moves sideways, in a box that clips them.
// A banner looks like a slider that loads more, until its last slide has been shown.

// Just off the middle, where two slides may meet.
const PROBE_POINT = 0.49;
// Libraries move back after a drag that is shorter than this part of their width.
const SHORTEST_DRAG = 0.6;
// More sliders than this with only images are the photos in the rows of a list.
const MOST_GALLERIES = 3;

function clipsSideways(element) {
  return element.clientWidth >= SMALLEST_CLIPPED && element.scrollWidth > element.clientWidth + MOVED_PIXELS &&
    /hidden|clip/.test(getComputedStyle(element).overflowX);
}

// tracksIn returns the elements of a box whose children are side by side and go on past its edge.
function tracksIn(box) {
  const place = uprightIn(box), edge = viewOf(box).top + box.clientWidth;
  const isHidden = slide => {
    const {top, height} = place(slide.getBoundingClientRect());
    return top + 0.75 * height > edge;
  };
  const isTrack = e => {
    const slides = slidesOf(e), next = slides.findIndex(isHidden);
    return next > 0 && areAlike(slides[next - 1], slides[next]);
  };
  const isWide = e => e.scrollWidth > box.clientWidth && getComputedStyle(e).overflowX == "visible";
  const tracks = [];
  let level = [box];
  for (let depth = 0; depth < CONTENT_DEPTH; depth++) {
    const [found, others] = [level.filter(isTrack), level.filter(e => !isTrack(e))];
    tracks.push(...found);
    level = others.flatMap(childrenOf).filter(isWide);
  }
  return tracks;
}

// areAlike tells two slides from a page and the menu that waits beside it.
function areAlike(a, b) {
  return a.localName == b.localName && (a.classList.length == 0 || b.classList.length == 0 || [...a.classList].some(name => b.classList.contains(name)));
}

function childrenOf(element) {
  return flatChildren(element).filter(node => node.nodeType == Node.ELEMENT_NODE);
}

function slidesOf(track) {
  return childrenOf(track).filter(e => e.offsetWidth > 0);
}

function textsAndLinks(node) {
  if (node.nodeType == Node.TEXT_NODE) return [node.data.trim()].filter(Boolean);
  if (node.nodeType != Node.ELEMENT_NODE || node.matches("script, style")) return [];
  return [node.getAttribute("href"), ...flatChildren(node).flatMap(textsAndLinks)].filter(Boolean);
}

// partsOf returns what tells a slide from others: its texts and links, or else its images.
function partsOf(slide) {
  const parts = textsAndLinks(slide);
  if (parts.length > 0) return parts;
  return [...slide.querySelectorAll("img")].map(image => image.dataset.src ?? image.dataset.lazy ?? image.getAttribute("src")).filter(Boolean);
}

// A Slider knows its slides by their content, since a library may copy, move or redraw them.
class Slider {
  contents = new WeakMap(); // by slide: its parts when they were new
  known = new Set(); // of keys
  passed = new Set();
  gesture = null; // the one that has moved it
  untried = [];
  hasGrown = false;

  constructor(box, track) {
    this.box = box;
    this.track = track;
    this.view = track == box ? box : withOuter(track)[1];
    this.findsMore();
  }

  // keyOf returns "" for an empty slide. One that keeps half of its parts keeps its key, so
  // that a countdown does not make it a new slide.
  keyOf(slide) {
    const parts = partsOf(slide), earlier = this.contents.get(slide) ?? [];
    const kept = earlier.filter(part => parts.includes(part));
    if (kept.length == 0 || kept.length < earlier.length / 2) this.contents.set(slide, parts);
    return this.contents.get(slide).join("\n");
  }

  // findsMore reports whether there are new slides since the last call.
  findsMore() {
    const before = this.known.size;
    for (const key of slidesOf(this.track).map(slide => this.keyOf(slide))) if (key) this.known.add(key);
    if (this.known.size == before) return false;
    this.hasGrown = before > 0;
    this.untried = this.gestures();
    return true;
  }

  // gestures returns those to try, in order. A finger comes first, since its drag is no click.
  // A library may learn of its new slides late, so they get a second try.
  gestures() {
    if (this.gesture) return this.hasGrown ? [this.gesture, this.gesture] : [this.gesture];
    const mayBeDragged = [this.box, this.view, this.track].some(listensForDrag) || getComputedStyle(this.track).transform != "none";
    return mayBeDragged ? ["touch", "drag", "wheel"] : ["wheel"];
  }

  // onScreen returns the part of the screen in which slides are shown.
  onScreen() {
    const [view, box] = [viewOf(this.view), viewOf(this.box)];
    const left = Math.max(view.left, box.left, 0), right = Math.min(view.right, box.right, innerWidth);
    const slide = (slidesOf(this.track)[0] ?? this.track).getBoundingClientRect();
    const top = Math.max(slide.top, 0), bottom = Math.min(slide.bottom, innerHeight);
    return new DOMRect(left, top, right - left, bottom - top);
  }

  // slides returns the slide in the middle of the view and those after it, with their distances
  // from there. An empty slide is its own key.
  slides() {
    const part = this.onScreen(), sign = forward(this.box);
    const point = (sign > 0 ? part.left : part.right) + sign * PROBE_POINT * part.width;
    const all = slidesOf(this.track).map(slide => {
      const {left, width} = slide.getBoundingClientRect(), key = this.keyOf(slide);
      return {key: key || slide, isEmpty: !key, width, distance: sign * (left + width / 2 - point)};
    });
    return all.filter(slide => slide.distance > -slide.width / 2).sort((a, b) => a.distance - b.distance);
  }

  // route returns the slides from the one in the middle to the last that has not been there.
  // It ends at an empty one, which may be filled when it is shown.
  route() {
    const all = this.slides();
    const isNew = (slide, i) => i > 0 && !this.passed.has(slide.key) && all.findIndex(other => other.key == slide.key) == i;
    const empty = all.findIndex((slide, i) => slide.isEmpty && isNew(slide, i));
    return all.slice(0, (empty < 0 ? all.findLastIndex(isNew) : empty) + 1);
  }

  mayMove() {
    return this.track.isConnected && this.untried.length > 0 && this.route().length > 0;
  }

  // begin returns the input that goes along the route, or null if it cannot be reached.
  async begin() {
    if (this.onScreen().height < SMALLEST_SCROLLER) this.view.scrollIntoView({block: "center", behavior: "instant"});
    await untilRest(slidesOf(this.track).slice(0, 1), "left");
    const part = this.onScreen(), sign = forward(this.box);
    const x = part.left + part.width * (0.5 + 0.25 * sign), y = part.top + part.height / 2;
    this.planned = this.route();
    if (part.width <= 0 || part.height <= 0 || this.planned.length == 0) {
      this.untried = [];
      return null;
    }
    this.uncovered = uncover(this.box, x, y);
    this.attempt = this.untried.shift();
    this.pixels = Math.max(this.planned.at(-1).distance, SHORTEST_DRAG * part.width);
    return {kind: this.attempt, x, y, dx: sign * this.pixels};
  }

  // end returns how far the input has brought the slider. That is 0 if it has come round to
  // a slide that it has passed.
  async end() {
    await untilRest(slidesOf(this.track).slice(0, 1), "left");
    for (const animation of this.uncovered) animation.cancel();
    const [start] = this.planned, [now] = this.slides();
    this.passed.add(start.key);
    if (!now || this.passed.has(now.key)) return 0;
    const reached = this.planned.findIndex(slide => slide.key == now.key);
    for (const {key} of [now, ...this.planned.slice(0, reached < 0 ? Infinity : reached)]) this.passed.add(key);
    this.gesture = this.attempt;
    this.untried = this.gestures();
    return reached < 0 ? this.pixels : this.planned[reached].distance - now.distance;
  }
}

// slidersIn returns the sliders among some elements whose slides differ.
function slidersIn(elements) {
  const all = elements.filter(clipsSideways)
    .flatMap(box => tracksIn(box).map(track => new Slider(box, track)))
    .filter(slider => slider.known.size > 1);
  const withText = all.filter(slider => textsAndLinks(slider.track).length > 0);
  return all.length - withText.length > MOST_GALLERIES ? withText : all;
}
