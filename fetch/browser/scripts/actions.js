// The steps of actions. They run in an isolated world, after the functions for shadow
// roots and the other scripts, and frame.go calls them as trawlActions.NAME.

// Less growth than this may be a spinner or a counter.
const GROWTH_PIXELS = 150, GROWTH_CHARACTERS = 40, GROWTH_LINES = 3;
// A smaller element that scrolls is a control, not a list.
const SMALLEST_SCROLLER = 80;

const rows = new Rows();
const gestures = new Gestures();
const strips = new Strips();
const filled = new Set();
const seenLines = new Set();
let scrolling = null; // the state at markEnds
let wideBoxes = []; // between showFarSides and drewMore
let sliding = null; // the state at findSliders
let content = null; // the state at markContent

// matches returns the elements for a selector, also inside open shadow roots.
function matches(selector) {
  const [, css, , text] = selector.match(/^(.*):contains\((["']?)(.*)\2\)\s*$/s) ?? [, selector];
  const pairs = [];
  const tree = shadowRoots().length > 0 ? flatDocument(pairs) : document;
  let found = [...tree.querySelectorAll(text == null || /[^\s>+~]$/.test(css) ? css : css + "*")];
  if (text != null) {
    found = found.filter(e => e.textContent.toLowerCase().includes(text.toLowerCase()) && !e.matches("script, style"));
    found = found.filter((e, i) => !e.contains(found[i + 1] ?? null)); // the innermost
  }
  const nodeOf = new Map(pairs.map(([node, copy]) => [copy, node]));
  return found.map(e => nodeOf.get(e) ?? e);
}

function isUsable(element) {
  return element.checkVisibility({visibilityProperty: true}) && !element.matches(":disabled") &&
    !element.closest("[aria-disabled=true], [disabled], .disabled, .is-disabled");
}

function usableMatch(selector) {
  return matches(selector).find(isUsable);
}

function scrolls(element) {
  return element.scrollHeight > element.clientHeight + 1 && /auto|scroll/.test(getComputedStyle(element).overflowY);
}

// elementsIn returns the elements in target, or in the page if there is none.
function elementsIn(target) {
  const trees = target ? [target, target.shadowRoot].filter(Boolean) : [document, ...shadowRoots()];
  return trees.flatMap(tree => [...tree.querySelectorAll("*")]);
}

// clippedBoxes is scrollers for the boxes that may scroll by script.
function clippedBoxes(selector) {
  const target = selector && matches(selector)[0];
  if (target && scrolls(target)) return [];
  return gestures.boxesIn([...elementsIn(target), ...withOuter(target)]);
}

// sidewaysScrollers is scrollers for what scrolls sideways.
function sidewaysScrollers(selector) {
  const target = selector && matches(selector)[0];
  return [...elementsIn(target), ...withOuter(target)].filter(scrollsSideways);
}

function stripsFor(selector) {
  return sidewaysScrollers(selector).filter(isStrip);
}

// scrollStrip scrolls the first of some strips that moves, and reports whether there is one.
async function scrollStrip(all) {
  for (const strip of all) {
    // Its last row may have to be on the screen for more to load. Going back for any other
    // strip would never end in a virtualised list, which makes its strips anew.
    if (strips.hasGrown(strip) && !strips.isOnScreen(strip)) strip.scrollIntoView({block: "center", behavior: "instant"});
    if (!turned.has(strip)) {
      turned.add(strip);
      rows.begin();
    }
    const distance = strips.scroll(strip);
    if (distance > 0) {
      rows.scrolled(strip, distance);
      await nextFrames();
      return true;
    }
  }
  return false;
}

// scrollers returns what is to be scrolled, the largest first. For a selector, that is
// what scrolls in its element, or else around it.
function scrollers(selector) {
  const page = document.scrollingElement;
  const target = selector && matches(selector)[0];
  if (target && scrolls(target)) return [target];
  const inner = elementsIn(target)
    .filter(e => e != page && e.clientHeight >= SMALLEST_SCROLLER && !e.matches("textarea, select, pre") && scrolls(e))
    .sort((a, b) => b.clientWidth * b.clientHeight - a.clientWidth * a.clientHeight);
  if (!target) return [page, ...inner];
  if (inner.length > 0) return inner;
  let around = target;
  while (around && !scrolls(around)) around = around.parentElement ?? around.getRootNode().host;
  return [around ?? page];
}

function hasRoom(scroller, end = Infinity) {
  const top = scroller.scrollTop;
  return top + scroller.clientHeight < Math.min(end, scroller.scrollHeight) - 2 && scrolling.stuck.get(scroller) !== scroller.scrollHeight;
}

// visibleLines returns the lines of text that the page shows, and the targets of its links.
function visibleLines() {
  const parts = [document.body ?? document.documentElement, ...shadowRoots().flatMap(root => [...root.children])];
  const lines = parts.flatMap(part => part.innerText?.split("\n") ?? []).filter(line => line.trim());
  return [...lines, ...[...document.links].map(a => a.href)];
}

function characters(lines) {
  return lines.reduce((sum, line) => sum + line.length, 0);
}

function size() {
  return characters(visibleLines()) + 10 * document.images.length;
}

function hasGrown(all) {
  return all.some(e => e.scrollHeight > (scrolling.ends.get(e) ?? e.clientHeight) + GROWTH_PIXELS) ||
    [...scrolling.widths].some(([strip, width]) => strip.scrollWidth > width + GROWTH_PIXELS) ||
    [...scrolling.extents].some(([box, extent]) => box.gesture && box.extent() > extent + GROWTH_PIXELS) ||
    rows.survey.kept.size == 0 && size() > scrolling.size + GROWTH_CHARACTERS;
}

function nextFrame() {
  return new Promise(resolve => {
    requestAnimationFrame(resolve);
    setTimeout(resolve, 500);
  });
}

// nextFrames lets the page get its scroll events and its intersection callbacks.
async function nextFrames() {
  await nextFrame();
  await nextFrame();
}

function setValue(control, value) {
  control.value = value;
  for (const type of ["input", "change"]) control.dispatchEvent(new Event(type, {bubbles: true, composed: true}));
}

globalThis.trawlActions = {
  find(selector) {
    try {
      const found = matches(selector);
      return {present: found.length > 0, usable: found.some(isUsable)};
    } catch {
      return {badSelector: true};
    }
  },

  // aimOrClick returns where the mouse can click the element, or else clicks it itself.
  async aimOrClick(selector) {
    usableMatch(selector)?.scrollIntoView({block: "nearest", inline: "nearest", behavior: "instant"});
    await nextFrames();
    const element = usableMatch(selector);
    if (!element) return null; // as a button does that loads more when it comes into view
    element.closest("a[target]")?.removeAttribute("target");
    const box = element.getClientRects()[0] ?? element.getBoundingClientRect();
    const at = {x: box.left + box.width / 2, y: box.top + box.height / 2};
    if (element.contains(element.getRootNode().elementFromPoint(at.x, at.y))) return at;
    element.dispatchEvent(new MouseEvent("click", {bubbles: true, cancelable: true, composed: true, view: window}));
    return null;
  },

  // prepareFill selects the text of a field that is to be typed in, and sets any other control.
  prepareFill([selector, value]) {
    const controls = "input, textarea, select, [contenteditable]";
    const element = usableMatch(selector);
    const control = element?.matches(controls) ? element : element?.control ?? (element?.shadowRoot ?? element)?.querySelector(controls);
    if (!control || control.matches("input") && /^(checkbox|radio|file|submit|button|image|reset)$/.test(control.type)) {
      return {problem: "the element is not a text field or a list of options; use click for a button or a box"};
    }
    control.focus();
    filled.add(control);
    if (control.matches("select")) {
      const options = [...control.options];
      const option = options.find(o => o.value == value) ?? options.find(o => o.label.trim() == value.trim());
      if (!option) return {problem: "no option has that value or label"};
      setValue(control, option.value);
      return {};
    }
    if (control.readOnly || /^(date|time|month|week|datetime-local|color|range)$/.test(control.type)) {
      setValue(control, value);
      return control.value == "" && value != "" ? {problem: `the value is not valid for a field of the type ${control.type}`} : {};
    }
    if (control.select) control.select();
    else getSelection().selectAllChildren(control);
    return {type: true};
  },

  // markEnds notes where each scroller ends now.
  markEnds(selector) {
    rows.begin();
    const ends = new Map(scrollers(selector).map(e => [e, e.scrollHeight]));
    const extents = new Map(clippedBoxes(selector).map(box => [box, box.extent()]));
    for (const box of extents.keys()) if (box.gesture) box.stuck = null;
    const widths = new Map(stripsFor(selector).map(e => [e, e.scrollWidth]));
    scrolling = {selector, ends, extents, widths, stuck: new Map(), size: size()};
  },

  // nextGesture returns the input that may scroll a box by script, or null. Once more has
  // come, it only looks for boxes that have never moved.
  nextGesture() {
    const boxes = clippedBoxes(scrolling.selector);
    const grown = boxes.some(box => box.gesture) && hasGrown(scrollers(scrolling.selector));
    return gestures.next(boxes.filter(box => !grown || !box.gesture));
  },

  // finishGesture reports whether that input has moved the box.
  async finishGesture() {
    const {element, distance} = await gestures.finish();
    if (distance > 0) rows.scrolled(element, distance, {byScript: true});
    return distance > 0;
  },

  // scrollOneScreen reports whether it has moved. Once more has come, it stops at the marked end.
  async scrollOneScreen() {
    const all = scrollers(scrolling.selector);
    const grown = hasGrown(all);
    // The page must stay where it is until such a box has come to its end.
    if (grown && gestures.movable(clippedBoxes(scrolling.selector))) return false;
    const unfinished = stripsFor(scrolling.selector).filter(e => strips.hasRoom(e));
    const shown = unfinished.filter(e => strips.isOnScreen(e));
    if (await scrollStrip(shown.filter(e => !grown || strips.hasRoom(e, scrolling.widths.get(e) ?? 0)))) return true;
    if (grown && shown.some(e => strips.hasRoom(e))) return false;
    for (const scroller of all.filter(e => hasRoom(e, grown ? scrolling.ends.get(e) ?? 0 : Infinity))) {
      const from = scroller.scrollTop;
      scroller.scrollBy({top: 0.8 * Math.min(scroller.clientHeight, innerHeight), behavior: "instant"});
      if (scroller.scrollTop > from) {
        rows.scrolled(scroller, scroller.scrollTop - from);
        await nextFrames();
        return true;
      }
      scrolling.stuck.set(scroller, scroller.scrollHeight);
    }
    if (!grown && await scrollStrip(unfinished)) return true;
    // A list that is too short to scroll waits for this event in vain.
    if (!grown && all.every(e => e.scrollTop == 0)) {
      document.dispatchEvent(new Event("scroll", {bubbles: true}));
      for (const e of document.querySelectorAll("body, body *")) {
        if (/auto|scroll/.test(getComputedStyle(e).overflowY)) e.dispatchEvent(new Event("scroll"));
      }
    }
    return false;
  },

  endState() {
    const all = scrollers(scrolling.selector);
    const canScroll = all.some(e => hasRoom(e)) || stripsFor(scrolling.selector).some(e => strips.hasRoom(e)) ||
      !!gestures.movable(clippedBoxes(scrolling.selector));
    return {grown: hasGrown(all), canScroll};
  },

  // showFarSides reports whether there is anything wide that has not been scrolled sideways.
  async showFarSides() {
    const wide = sidewaysScrollers(scrolling.selector).filter(e => !isStrip(e) && e.scrollWidth > e.clientWidth + GROWTH_PIXELS);
    wideBoxes = wide.map(e => new WideBox(e));
    if (wide.length > 0) await nextFrames();
    return wide.length > 0;
  },

  // drewMore reports whether that has brought more text, and scrolls back.
  async drewMore() {
    const more = wideBoxes.filter(box => box.finish());
    await nextFrames();
    return more.length > 0;
  },

  // findSliders reports whether a scroll has any. From then on, no input can leave the page.
  findSliders(selector) {
    const target = selector && matches(selector)[0];
    if (selector && !target) return false;
    const isOwn = slider => !target || withOuter(slider.track).includes(target) || slider.track.contains(target);
    const sliders = slidersIn([...elementsIn(target), ...withOuter(target)]).filter(isOwn);
    if (sliders.length == 0) return false;
    sliding = {sliders, target, current: null};
    preventDefaults();
    navigation.addEventListener("navigate", event => event.destination.sameDocument || event.preventDefault());
    return true;
  },

  // nextSliderGesture returns the input that may advance a slider, or null.
  async nextSliderGesture() {
    for (const slider of sliding.sliders) {
      const input = slider.mayMove() && await slider.begin();
      if (!input) continue;
      sliding.current = slider;
      turned.add(slider.box);
      rows.begin();
      return input;
    }
    return null;
  },

  async finishSliderGesture() {
    const distance = await sliding.current.end();
    if (distance > 0) rows.scrolled(sliding.current.box, distance, {byScript: true});
  },

  slidersFindMore() {
    return sliding.sliders.filter(slider => slider.findsMore()).length > 0;
  },

  sliderState() {
    const {sliders, target} = sliding;
    const isNamed = slider => [slider.box, slider.view, slider.track].includes(target);
    return {grown: sliders.some(slider => slider.hasGrown), stuck: sliders.some(slider => isNamed(slider) && !slider.gesture)};
  },

  // markContent notes what the page shows before a click.
  markContent() {
    rows.begin();
    content = visibleLines();
    for (const line of content) seenLines.add(line);
  },

  contentChange() {
    const lines = visibleLines();
    const fresh = lines.filter(line => !seenLines.has(line));
    return {clear: fresh.length >= GROWTH_LINES || characters(fresh) >= GROWTH_CHARACTERS, slight: lines.length > content.length};
  },

  keepRows(step) {
    if (step == "scroll") return rows.afterScroll();
    const lines = new Set(visibleLines());
    const gone = content.filter(line => !lines.has(line));
    rows.afterClick(gone.length >= GROWTH_LINES || characters(gone) >= GROWTH_CHARACTERS);
  },

  // finish returns the document to read if it has kept rows, or else null.
  finish() {
    for (const control of filled) control.removeAttribute("value"); // some libraries copy a password there
    return rows.document();
  },
};
