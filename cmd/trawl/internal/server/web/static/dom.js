// Makes and updates elements. A string only ever becomes a text node or an attribute.

const handlers = ['onclick', 'oninput', 'onchange', 'onsubmit', 'onscroll', 'onkeydown'];

// h('a.button', {href}, 'text', child, [more]) makes an element. The properties may be left out.
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split('.');
  const element = document.createElement(tag);
  const properties = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(properties)) {
    if (value === undefined || value === false) continue;
    if (handlers.includes(name)) element[name] = value;
    else if (name === 'style') element.style.cssText = value;
    else if (name === 'class') classes.push(value);
    else element.setAttribute(name, value === true ? '' : value);
  }
  if (classes.length) element.className = classes.join(' ');
  element.append(...shown(rest));
  return element;
}

const shown = children => children.flat(Infinity).filter(child => child !== undefined && child !== null && child !== false && child !== '');

// render gives a parent new children by changing only what differs, so that focus,
// selections and scrolling survive an update.
export function render(parent, ...children) {
  const wanted = shown(children).map(child => child instanceof Node ? child : new Text(child));
  wanted.forEach((node, i) => {
    const old = parent.childNodes[i];
    if (!old) parent.append(node);
    else if (old.nodeName !== node.nodeName || old.id !== node.id) replace(old, node);
    else if (node instanceof Text) old.data === node.data || (old.data = node.data);
    else update(old, node);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

// replace passes the focus on, as from Pause to the Resume that takes its place.
function replace(old, node) {
  const focused = old === document.activeElement;
  old.replaceWith(node);
  if (focused) node.focus?.();
}

function update(old, node) {
  for (const name of old.getAttributeNames()) {
    if (!node.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const {name, value} of node.attributes) {
    if (old.getAttribute(name) === value) continue;
    if (name === 'style') old.style.cssText = value;
    else old.setAttribute(name, value);
  }
  for (const name of handlers) old[name] = node[name];
  render(old, [...node.childNodes]);
}
