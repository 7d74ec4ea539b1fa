// The list of jobs.

import {get} from './api.js';
import {h, render} from './dom.js';
import {badge, commandFailed, commandOutcome, ended, jobLink, nothing, number, plural, progress, rate, relative, table, tile, tried} from './format.js';

// What needs someone comes first, then what is going.
const order = ['interrupted', 'failed', 'running', 'paused', 'created', 'finished', 'stopped'];
const rank = job => order.indexOf(job.state);

export function jobList(main) {
  const readings = []; // the last few seconds', for rates
  let jobs, schedules, filter = '';

  function speed(job) {
    const first = readings.find(reading => reading.jobs.get(job.name)?.run === job.run), seconds = (readings.at(-1).at - first.at) / 1000;
    if (job.state !== 'running') return 0;
    return seconds > 0.5 ? Math.max(0, tried(job.counts) - tried(first.jobs.get(job.name).counts)) / seconds : undefined;
  }

  function draw() {
    if (jobs.length === 0) return render(main, welcome());
    const going = jobs.filter(job => job.state === 'running'), troubled = jobs.filter(job => rank(job) < 2 || commandFailed(job) || schedules.get(job.name)?.error);
    const sum = (some, of) => some.reduce((total, job) => total + of(job), 0);
    const total = sum(going, speed);
    const listed = jobs.filter(job => `${job.name} ${job.state}`.toLowerCase().includes(filter))
      .sort((a, b) => rank(a) - rank(b) || (ended(a) ? new Date(b.ended_at) - new Date(a.ended_at) : 0));
    const count = (name, tone) => job => job.counts[name] ? h('span', {class: tone}, number(job.counts[name])) : h('span.faint', '0');
    render(main,
      h('div.tiles',
        tile('Running', number(going.length), `of ${plural(jobs.length, 'job')}`),
        tile('Queued', number(sum(jobs.filter(job => !ended(job)), job => job.counts.queued)), 'pages to go'),
        tile('Items', number(sum(jobs, job => job.counts.items)), 'in the latest runs'),
        tile('Pages a second', Number.isNaN(total) ? '…' : rate(total), `${number(sum(going, job => job.counts.active))} in flight`),
        tile('Need attention', number(troubled.length), troubled.map(job => job.name).join(', ') || 'all is well', troubled.length > 0 && 'bad')),
      h('section.card.jobs', h('div.head', h('h1', 'Jobs'),
        h('input', {type: 'search', placeholder: 'Filter', 'aria-label': 'Filter by name or state', oninput(event) {
          filter = event.target.value.trim().toLowerCase();
          draw();
        }})),
      listed.length === 0 ? nothing('No job matches.') : table([
        ['Job', job => [h('a', {href: jobLink(job.name)}, job.name), h('small', note(job, schedules.get(job.name)))], 'name'],
        ['State', job => badge(job.state), 'state'],
        ['Progress', progress, 'progress'],
        ['Done', count('done'), 'number'],
        ['Queued', count('queued'), 'number'],
        ['Failed', count('failed', 'bad'), 'number'],
        ['Items', count('items'), 'number'],
        ['Pages/s', job => job.state === 'running' ? (speed(job) === undefined ? '…' : rate(speed(job))) : h('span.faint', '–'), 'number'],
      ], listed)));
  }

  return async () => {
    const answers = await Promise.all([get('v1/jobs'), get('v1/schedules')]);
    jobs = answers[0].jobs;
    schedules = new Map(answers[1].schedules.map(schedule => [schedule.job, schedule]));
    if (readings.push({at: performance.now(), jobs: new Map(jobs.map(job => [job.name, job]))}) > 6) readings.shift();
    draw();
  };
}

function note(job, schedule) {
  const trouble = job.reason || schedule?.error || commandFailed(job) && `its command ${commandOutcome(job.after)}`;
  if (trouble && job.state !== 'running') return h('span', {class: job.state !== 'stopped' && 'bad', title: trouble}, trouble);
  const when = job.state === 'created' ? 'not started' : ended(job) ? [`run ${job.run} ended `, relative(job.ended_at)] : [`run ${job.run} started `, relative(job.started_at)];
  return [when, schedule && [' · next ', relative(schedule.next[0])]];
}

function welcome() {
  return h('section.welcome', h('img', {src: 'static/icon.svg', alt: '', width: 56, height: 56}),
    h('h1', 'No jobs yet'),
    h('p.muted', 'Start from a few URLs, or paste a spider. Jobs keep running when you close this page, and after the server restarts.'),
    h('a.button.primary', {href: '#/new'}, 'Start a crawl'),
    h('p.muted', 'Or from a terminal:'),
    h('pre', `curl ${new URL('v1/jobs', location)} \\\n  -d '{"name": "docs", "urls": ["https://example.com/"]}'`));
}
