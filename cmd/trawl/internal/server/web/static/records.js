// The tabs of a job's page: its items, pages, log and runs.

import {get, jobPath} from './api.js';
import {ask, h, render} from './dom.js';
import {badge, capital, clock, commandFailed, commandOutcome, date, link, nothing, number, plural, table, took} from './format.js';

const perPage = 20;
const maxColumns = 30;
const pageStates = ['queued', 'active', 'done', 'missing', 'failed', 'skipped'];

export function records(section, name) {
  const path = jobPath(name);
  let job, tab = 'items', state = '', run = 0;
  let cursors = ['']; // of each part up to the one that is shown
  let shown, asked = 0;

  // Each tab says what its content depends on, so that it is fetched only when that changes.
  const tabs = {
    items: {key: () => shown?.next ? 'full' : job.counts.items, load: () => part('items'), draw: items},
    pages: {key: () => JSON.stringify(job.counts), load: () => part('pages', {state}), draw: pages},
    log: {key: () => Date.now(), load: loadLog, draw: log},
    runs: {key: () => Date.now(), load: () => get(`${path}/runs`), draw: runs},
  };

  const part = (list, query) => get(`${path}/${list}`, {...query, limit: perPage, cursor: cursors.at(-1)});

  async function loadLog() {
    const query = run ? {run} : {};
    const notes = (kind, count) => run || count ? get(`${path}/notes`, {...query, kind, limit: 10}).then(answer => answer.notes) : [];
    const [{lines}, rejections, collisions] = await Promise.all([get(`${path}/log`, query), notes('rejection', job.rejected), notes('collision', job.collisions)]);
    return {lines, rejections, collisions};
  }

  async function refresh(latest = job) {
    if (latest.run !== job?.run) [cursors, shown, run] = [[''], undefined, 0];
    job = latest;
    if (shown?.key !== tabs[tab].key()) {
      const mine = ++asked, loaded = await tabs[tab].load();
      if (mine !== asked) return;
      shown = loaded;
      shown.key = tabs[tab].key();
    }
    const {tools, body} = tabs[tab].draw(shown);
    render(section,
      h('div.head', h('div.tabs', {role: 'tablist'}, Object.keys(tabs).map(one =>
        h('button', {id: `tab-${one}`, role: 'tab', 'aria-selected': String(one === tab), onclick: () => go({tab: one})}, capital(one)))),
      h('div.actions', tools)),
      h('div', {id: `panel-${tab}`, role: 'tabpanel'}, body));
  }

  function go(to) {
    ({tab = tab, state = '', cursors = [''], run = 0} = to);
    shown = undefined;
    return refresh().catch(() => {}); // the next refresh reports it
  }

  function pager(count, next, total) {
    const first = (cursors.length - 1) * perPage;
    return h('div.pager', h('span.muted', `${number(first + 1)}–${number(first + count)} of ${number(Math.max(total, first + count))}`),
      h('button', {disabled: cursors.length === 1, onclick: () => go({state, cursors: cursors.slice(0, -1)})}, 'Previous'),
      h('button', {id: 'next', disabled: !next, onclick: () => go({state, cursors: [...cursors, next]})}, 'Next'));
  }

  function items(batch) {
    if (batch.items.length === 0) return {body: nothing('No items yet.')};
    const names = [...new Set(batch.items.flatMap(item => Object.keys(item.data)))].slice(0, maxColumns);
    const typed = Object.keys(job.yield.items ?? {}).length > 1;
    return {
      tools: [['jsonl', 'JSON Lines'], ['csv', 'CSV']].map(([format, label]) => h('a.button', {href: `${path}/items?format=${format}`, download: true}, `↓ ${label}`)),
      body: [table([
        ...typed ? [['type', item => item.type]] : [],
        ...names.map(field => [field, item => Object.hasOwn(item.data, field) && cell(item.data[field]), 'data']),
        ['url', item => link(item.url), 'data'],
        ['', item => h('button.quiet', {onclick: () => ask({title: 'Item', body: h('pre', JSON.stringify(item, null, 2))})}, 'JSON'), 'number'],
      ], batch.items), pager(batch.items.length, batch.next, job.counts.items)],
    };
  }

  function pages(batch) {
    const total = state ? job.counts[state] : pageStates.reduce((sum, one) => sum + job.counts[one], 0);
    return {
      tools: h('form', {onsubmit(event) {
        event.preventDefault();
        why(event.target.elements.url.value.trim());
      }}, h('input', {name: 'url', type: 'search', required: true, placeholder: 'What became of a URL?', 'aria-label': 'A URL to explain'})),
      body: [
        h('div.chips', ['', ...pageStates].map(one => h('button', {'aria-pressed': String(one === state), onclick: () => go({state: one})},
          one || 'all', one && h('span.muted', ` ${number(job.counts[one])}`)))),
        batch.pages.length === 0 ? nothing(`No ${state} pages.`) : [table([
          ['State', page => badge(page.state)],
          ['URL', page => link(page.url), 'data wide'],
          ['Status', page => page.status, 'number'],
          ['Depth', page => page.depth, 'number'],
          ['Reason', page => h('span', {title: outcome(page)}, outcome(page)), 'data'],
          ['', page => h('button.quiet', {onclick: () => why(page.url)}, 'Why'), 'number'],
        ], batch.pages), pager(batch.pages.length, batch.next, total)],
      ],
    };
  }

  async function why(url) {
    const body = await get(`${path}/why`, {url}).then(answer => answer.pages.map(page => [
      h('p', badge(page.state), ' ', outcome(page), page.failed_attempts && ` after ${plural(page.failed_attempts, 'failed attempt')}`),
      h('p.muted', page.trail.length ? 'It was first reached this way:' : 'It is a start URL.'),
      h('ol.trail', [...page.trail, page.url].map(step => h('li', link(step)))),
    ]), problem => h('p.wrap', problem.message));
    ask({title: 'What became of it', body});
  }

  function log({lines, rejections, collisions}) {
    const line = (time, level, text) => h('li', {class: level}, h('time.faint', time), h('span', text));
    const all = [
      lines.map((one, i) => [i > 0 && one.number > lines[i - 1].number + 1 && line('', 'info', `… ${plural(one.number - lines[i - 1].number - 1, 'line')} left out`),
        line(clock(one.time), one.level, one.text)]),
      rejections.map(note => line('rejected', 'warn', `${note.url}: ${note.text}`)),
      collisions.map(note => line('same id', 'warn', `${note.url} and ${note.text}`)),
    ].flat();
    return {tools: h('span.muted', `Run ${run || job.run}`), body: all.length ? h('ol.log', all) : nothing('A log is kept of what a server runs, and this run has none yet.')};
  }

  function runs(history) {
    return {body: table([
      ['Run', one => one.run, 'number'], ['State', one => badge(one.state)],
      ['Started', one => date(one.started_at)], ['Took', one => one.state !== 'created' && took(one), 'number'],
      ...['done', 'failed', 'items'].map(count => [capital(count), one => number(one.counts[count]), 'number']),
      ['Note', one => h('span', {title: remarks(one), class: commandFailed(one) && 'bad'}, remarks(one)), 'data wide'],
      ['', ({after}) => after && h('button.quiet', {onclick: () => ask({title: after.command, body: h('pre', after.output || 'No output.')})}, 'Output'), 'number'],
      ['', one => h('button.quiet', {onclick: () => go({tab: 'log', run: one.run === job.run ? 0 : one.run})}, 'Log'), 'number'],
    ], history.runs)};
  }

  return {refresh, showPages: which => go({tab: 'pages', state: which}).then(() => section.scrollIntoView({block: 'nearest'}))};
}

function remarks({reason, unchanged, changes, after}) {
  return [
    reason, changes && `${number(changes.added)} added, ${number(changes.changed)} changed, ${number(changes.removed)} removed`,
    unchanged && `${plural(unchanged, 'page')} unchanged`, after && `its command ${commandOutcome(after)}`,
  ].filter(Boolean).join(' · ');
}

function outcome(page) {
  return [page.reason, page.detail].filter(Boolean).join(': ') || page.final_url && `redirected to ${page.final_url}` || '';
}

function cell(value) {
  const text = (typeof value === 'string' ? value : JSON.stringify(value)).slice(0, 400);
  return h('span', {class: value === null && 'faint', title: text.length > 40 && text}, text);
}
