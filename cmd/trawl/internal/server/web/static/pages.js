// The tab with a run's pages and their outcomes.

import {get} from './api.js';
import {tell} from './dialog.js';
import {h} from './dom.js';
import {plural} from './format.js';
import {inWords} from './forms.js';
import {badge, chips, link, nothing, table} from './parts.js';

const states = ['queued', 'active', 'done', 'missing', 'failed', 'skipped'];

export const pagesTab = {
  key: ({run}) => JSON.stringify(run.counts),
  load: ({place: {state, reason}, part}) => part('pages', {state, reason}),

  draw({pages, next}, {path, run, isLatest, place, go, pager}) {
    const {state = '', reason} = place;
    const filter = one => go({tab: 'pages', run: place.run, state: one});
    return {
      tools: isLatest && h('form', {onsubmit(event) {
        event.preventDefault();
        explain(path, event.target.elements.url.value.trim());
      }}, h('input', {name: 'url', type: 'search', required: true, placeholder: 'What became of a URL?', 'aria-label': 'A URL to explain'})),
      body: [
        h('div.toolbar', chips([['', 'all'], ...states.map(one => [one, one, run.counts[one]])], state, filter),
          reason && h('button.quiet', {id: 'any-reason', title: 'Show every reason', onclick: () => filter(state)}, `Only “${reason}” ×`)),
        pages.length === 0 ? nothing('No such pages.') : table([
          ['State', page => badge(page.state), 'state'],
          ['URL', page => [link(page.url), outcome(page) && h('small.reason', outcome(page))], 'long'],
          ['Status', page => page.status, 'number'],
          ['Depth', page => page.depth, 'number'],
          ['', page => isLatest && h('button.quiet', {onclick: () => explain(path, page.url)}, 'Why'), 'number'],
        ], pages, 'pages'),
        pager(pages.length, next, total(run, state, reason)),
      ],
    };
  },
};

function total(run, state, reason) {
  if (reason) return (state === 'failed' ? run.failures : run.skips)?.[reason];
  return state ? run.counts[state] : states.reduce((sum, one) => sum + run.counts[one], 0);
}

const outcome = page => [page.reason, page.detail].filter(Boolean).join(': ') || page.final_url && `redirected to ${page.final_url}` || '';

async function explain(path, url) {
  try {
    const {pages} = await get(`${path}/why`, {url});
    tell('What became of it', pages.map(page => [
      h('p', badge(page.state), ' ', outcome(page), page.failed_attempts && ` after ${plural(page.failed_attempts, 'failed attempt')}`),
      page.copy_of && h('p.wrap', 'Its item is left out as a duplicate of ', link(page.copy_of)),
      h('p.muted', page.earlier ? 'Only an earlier run read it.' : page.trail.length ? 'It was first reached this way:' : 'It is a start URL.'),
      h('ol.trail', [...page.trail, page.url].map(step => h('li', link(step)))),
    ]));
  } catch (problem) {
    if (problem.status !== 401) tell('What became of it', h('p.wrap', inWords(problem)));
  }
}
