// Runs before the page's own scripts, among its variables, if the request has actions.
(() => {
  const WATCH_MS = 1000, LONGEST_MS = 10000;
  // A timer is short if it starts this soon after a step, and has at most this delay.
  const SHORT_START_MS = 150, SHORT_DELAY_MS = 500;

  // A list may load after a pause, which only its timer reveals.
  const running = new Map(); // timer id to whether it is short
  const {setTimeout: start, clearTimeout: clear} = window;
  let watchedAt = -Infinity;

  window.setTimeout = (handler, delay, ...args) => {
    const id = start(handler, delay, ...args);
    const since = performance.now() - watchedAt;
    if (since < WATCH_MS && delay > 0 && delay <= LONGEST_MS) {
      running.set(id, since < SHORT_START_MS && delay <= SHORT_DELAY_MS);
      start(() => running.delete(id), delay);
    }
    return id;
  };
  window.clearTimeout = id => {
    running.delete(id);
    clear(id);
  };
  window[Symbol.for("trawl.timers")] = ({watch, short}) => {
    if (watch) watchedAt = performance.now();
    return [...running.values()].filter(isShort => isShort || !short).length;
  };

  // A box that can be dragged listens for the start of a drag. gestures.js asks by an event,
  // since it cannot see this world's variables.
  const draggable = new WeakSet();
  const listen = EventTarget.prototype.addEventListener;
  EventTarget.prototype.addEventListener = function (type) {
    if (this instanceof Element && /^(touchstart|mousedown|pointerdown)$/.test(type)) draggable.add(this);
    return listen.apply(this, arguments);
  };
  addEventListener("trawl-is-draggable", event => draggable.has(event.composedPath()[0]) && event.preventDefault(), true);

  // There are no other windows. What the site would open in one is shown in this one.
  window.open = url => {
    const to = URL.parse(url ?? "", location.href);
    if (url && navigator.userActivation.isActive && to?.origin == location.origin) location.href = to.href;
    return null;
  };
  addEventListener("submit", event => event.target.removeAttribute("target"), true);
})();
