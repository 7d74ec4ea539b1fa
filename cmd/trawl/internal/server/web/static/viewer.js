// The builder's view of the site: an address, and the page in which values are picked.

import {latestOnly} from './api.js';
import {ask} from './dialog.js';
import {h, render} from './dom.js';
import {checkbox, errorLine, showError} from './forms.js';
import {pageFrame} from './frame.js';
import {chips} from './parts.js';

// siteViewer keeps in state.trail the URLs from the start page to the one that is shown, and sets
// state.render. It calls onPage when it shows a page, and onPick with a clicked node and its ancestors.
export function siteViewer(state, {onPage, onPick}) {
  const post = latestOnly(), frame = pageFrame(click), error = errorLine(), tools = h('div.toolbar', {hidden: true});
  const address = h('input', {name: 'url', required: true, placeholder: 'https://example.com/products', 'aria-label': 'The URL at which the crawl starts', spellcheck: 'false'});
  const scripts = checkbox('render', 'Run scripts', state.render);
  scripts.title = 'The server runs the page’s scripts in its own Chromium, and shows you the result.';
  const form = h('form.address', {onsubmit: start}, address, scripts, h('button.primary', {id: 'open', type: 'submit'}, 'Open'));
  const pane = h('div.pane', h('div.hint', h('b', 'Paste the address of a list of things'),
    h('p.muted', 'Then click the values that you want from one of them. trawl finds the others, and the next pages.')), frame.element);
  let following = false, styled = true, page;

  function start(event) {
    event.preventDefault();
    const url = address.value.trim(), begin = () => void open([], url, form.elements.render.checked);
    if (state.picks.length === 0 || url === state.trail[0]) return begin();
    ask({
      title: 'Start at another address?', verb: 'Remove the fields', danger: true, submit: begin,
      body: h('p', 'The fields that you have picked are removed. To pick more values on an item’s own page, choose “Follow a link” instead.'),
    });
  }

  async function open(before, url, withScripts = state.render) {
    showError(error);
    pane.ariaBusy = true;
    try {
      page = await post('v1/preview', {url, render: withScripts});
      await frame.show(page);
      Object.assign(state, {trail: [...before, page.url], render: withScripts});
      following = false;
      address.value = state.trail[0];
      pane.classList.add('shown');
      draw();
      onPage();
    } catch (problem) {
      showError(error, problem);
    }
    pane.ariaBusy = false;
  }

  function click(path) {
    const target = path.find(node => node.tag === 'a' && node.url);
    if (!following) onPick(path, page.url);
    else if (target) open(state.trail, target.url);
  }

  function draw() {
    const {trail} = state;
    frame.useStyles(styled);
    tools.hidden = false;
    render(tools,
      chips([['pick', 'Pick values'], ['follow', 'Follow a link']], following ? 'follow' : 'pick', setMode),
      h('div.actions.place',
        trail.length > 1 && h('button.quiet', {id: 'back', onclick: () => open(trail.slice(0, -2), trail.at(-2))}, '← Back'),
        h('span.muted.clip', {title: page.url}, page.title || page.url), page.truncated && h('span.warn', 'Only its first part is shown.')),
      h('button.quiet', {id: 'styles', title: 'Without its styles, a page shows what it hides', onclick: toggleStyles}, styled ? 'Hide styles' : 'Show styles'));
  }

  function setMode(mode) {
    following = mode === 'follow';
    draw();
  }

  function toggleStyles() {
    styled = !styled;
    draw();
  }

  function resume() {
    address.value = state.trail[0] ?? '';
    if (state.trail.length > 0) open(state.trail.slice(0, -1), state.trail.at(-1));
    else address.focus();
  }

  return {element: h('section.card.viewer', {'aria-label': 'The site'}, form, error, tools, pane), mark: frame.mark, resume};
}
