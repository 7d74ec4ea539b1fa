// The list of jobs: what ran, what changed, and what needs attention.

import {get} from './api.js';
import {h, render} from './dom.js';
import {capital, commandFailed, commandOutcome, date, ended, jobLink, number, plural, relative, took, tried} from './format.js';
import {badge, changeCount, changeCounts, changeSigns, nothing, progress, tile} from './parts.js';

// What needs someone comes first, then what is going.
const order = ['interrupted', 'failed', 'running', 'paused', 'finished', 'created', 'stopped'];
const rank = job => order.indexOf(job.state);
const kinds = Object.keys(changeSigns);
const none = () => h('span.faint', '–');
const sum = (jobs, of) => jobs.reduce((total, job) => total + of(job), 0);

const columns = [
  ['Job', job => h('a', {href: jobLink(job.name)}, job.name), 'name'],
  ['State', job => badge(job.state), 'state'],
  ['Last run', lastRun, 'when'],
  ['Next run', ({schedule}) => schedule ? [relative(schedule.next[0]), h('small', date(schedule.next[0]))] : none(), 'when'],
  ['Items', job => number(job.counts.items), 'number'],
  ...kinds.map(kind => [capital(kind), job => job.changes ? changeCount(job.changes, kind, false) : none(), 'number change']),
  ['Failed', job => h('span', {class: job.counts.failed ? 'bad' : 'faint'}, number(job.counts.failed)), 'number'],
];

export function jobList(main) {
  let jobs, filter = '';

  function draw() {
    if (jobs.length === 0) return render(main, welcome());
    const listed = jobs.filter(job => `${job.name} ${job.state}`.toLowerCase().includes(filter))
      .sort((a, b) => isTroubled(b) - isTroubled(a) || rank(a) - rank(b) || (ended(a) ? new Date(b.ended_at) - new Date(a.ended_at) : 0));
    render(main, totals(jobs), h('section.card.jobs',
      h('div.head', h('h1', 'Jobs'), h('input', {type: 'search', placeholder: 'Filter', 'aria-label': 'Filter by name or state', oninput(event) {
        filter = event.target.value.trim().toLowerCase();
        draw();
      }})),
      listed.length === 0 ? nothing('No job matches.') : h('div.scroll', h('table',
        h('thead', h('tr', columns.map(([heading, , kind]) => h('th', {class: kind, scope: 'col'}, heading)))), listed.map(rows)))));
  }

  return async () => {
    const [list, {schedules}] = await Promise.all([get('v1/jobs'), get('v1/schedules')]);
    const byJob = new Map(schedules.map(schedule => [schedule.job, schedule]));
    jobs = list.jobs.map(job => ({...job, schedule: byJob.get(job.name)}));
    draw();
  };
}

function totals(jobs) {
  const going = jobs.filter(job => job.state === 'running'), troubled = jobs.filter(isTroubled);
  const published = jobs.filter(job => job.state === 'finished' && job.changes?.since_run);
  const [next] = jobs.filter(job => job.schedule).sort((a, b) => new Date(a.schedule.next[0]) - new Date(b.schedule.next[0]));
  return h('div.tiles',
    tile('Need attention', number(troubled.length), troubled.map(job => job.name).join(', ') || 'all is well', troubled.length > 0 && 'bad'),
    tile('Running', number(going.length), `of ${plural(jobs.length, 'job')}`),
    tile('Items', number(sum(jobs, job => job.counts.items)), 'in the latest runs'),
    tile('Changes', changeCounts(Object.fromEntries(kinds.map(kind => [kind, sum(published, job => job.changes[kind])]))), 'in the latest runs'),
    tile('Next run', next ? relative(next.schedule.next[0]) : none(), next?.name ?? 'no job has a schedule'));
}

const troubles = job => [
  rank(job) < 2 && (job.reason || `The run is ${job.state}.`),
  job.state === 'finished' && job.counts.failed > 0 && `The run was published, but ${plural(job.counts.failed, 'page')} failed.`,
  ...job.state === 'finished' ? job.shortfalls ?? [] : [],
  job.schedule?.error && `The scheduled run did not start: ${job.schedule.error}`,
  commandFailed(job) && `Its command ${commandOutcome(job.after)}.`,
].filter(Boolean);

const isTroubled = job => troubles(job).length > 0;

// rows has a second row for a job in trouble, so that the reason is shown in full.
function rows(job) {
  return h('tbody', {class: job.state, 'data-job': job.name},
    h('tr', columns.map(([heading, cell, kind]) => h('td', {class: kind, 'data-label': heading}, cell(job)))),
    troubles(job).map(text => h('tr.why', h('td', {colspan: columns.length}, h('p', text)))));
}

function lastRun(job) {
  if (job.state === 'created') return h('span.faint', 'not started');
  if (ended(job)) return [relative(job.ended_at), h('small', `${date(job.started_at)} · ${took(job)}`)];
  return [progress(job), h('small', `${number(tried(job.counts))} tried, ${number(job.counts.queued)} queued · ${took(job)}`)];
}

function welcome() {
  return h('section.welcome', h('img', {src: 'static/icon.svg', alt: '', width: 56, height: 56}),
    h('h1', 'No jobs yet'),
    h('p.muted', 'Build a spider by clicking the values that you want, or crawl a few URLs. Jobs keep running when you close this page, and after the server restarts.'),
    h('div.actions', h('a.button.primary', {href: '#/build'}, 'Build a spider'), h('a.button', {href: '#/new'}, 'Start a crawl')),
    h('p.muted', 'Or from a terminal:'),
    h('pre', `curl -H "Authorization: Bearer $(trawl token)" \\\n  ${new URL('v1/jobs', location)} \\\n  -d '{"name": "docs", "urls": ["https://example.com/"]}'`));
}
