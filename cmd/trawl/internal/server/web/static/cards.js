// The small cards of a job's page.

import {h} from './dom.js';
import {duration, ended, number, percent, plural, rate} from './format.js';
import {card, nothing, table} from './parts.js';

// What a job's own limits cause is no news; what a host asks for is.
const ownWaits = ['delay', 'per-host limit'];

export function hostsCard(job) {
  const waits = job.state === 'running' && job.waits || [];
  const howLong = wait => wait.outage_left ? ` · giving up in ${duration(wait.outage_left)}` : wait.why !== 'per-host limit' && wait.seconds > 0 && ` · ${duration(wait.seconds)}`;
  return card('Hosts', waits.length > 0 && `${number(job.waiting)} waiting`,
    waits.length === 0 ? nothing(job.state === 'running' ? 'No host is being waited for.' : 'No requests are being made.') :
      h('ul.rows.hosts', waits.map(wait => h('li', h('span.clip', {title: wait.host}, wait.host.replace(/:(80|443)$/, '')),
        h('span', {class: ownWaits.includes(wait.why) ? 'muted' : 'warn'}, wait.why, howLong(wait))))));
}

// reasonsCard calls showPages with a state and a reason.
export function reasonsCard(job, showPages) {
  const sorted = (counts, state) => Object.entries(counts ?? {}).sort((a, b) => b[1] - a[1]).map(([reason, n]) => ({state, reason, n}));
  const all = [sorted(job.failures, 'failed'), job.counts.missing ? {state: 'missing', n: job.counts.missing} : [], sorted(job.skips, 'skipped')].flat();
  return card('Failures and skips', 'by reason', all.length === 0 ? nothing(ended(job) ? 'None.' : 'None so far.') :
    h('ul.rows', all.map(({state, reason, n}) => h('li',
      h('button.plain.clip', {title: 'List these pages', onclick: () => showPages(state, reason)},
        h('i.dot', {class: state}), reason ?? '404 or 410', h('span.faint', ` ${state}`)),
      h('b', number(n))))));
}

export function fieldsCard(details) {
  return details.fields.length > 0 && card('Fields', 'how often filled', h('ul.rows.fills', details.fields.map(field => {
    const share = field.filled / field.tried;
    return h('li', {title: `${number(field.filled)} of ${number(field.tried)}`}, h('span.clip', field.name),
      h('div.bar', h('i', {class: share < 0.9 ? 'missing' : 'done', style: `width: ${100 * share}%`})), h('b', {class: share === 0 && 'bad'}, percent(share)));
  })));
}

export function nodesCard(job) {
  return job.nodes && card('Nodes', `${job.nodes.length} at work`, table([
    ['Node', node => [node.name, node.owner && h('span.faint', ' owner'), node.trouble && h('small.bad', node.trouble)], 'long'],
    ['Pages', node => number(node.pages), 'number'],
    ['Pages/s', node => rate(node.pages_per_second), 'number'],
  ], job.nodes));
}

export function outputsCard(job) {
  return job.outputs && card('Outputs', '', h('ul.rows', job.outputs.map(output => h('li', h('span.wrap',
    output.name === '-' ? 'standard output' : output.name, delivery(job, output), output.trouble && h('small.bad', output.trouble),
    output.holding && h('small.warn', 'The crawl is waiting for it to catch up.'))))));
}

function delivery(job, output) {
  if (!output.withheld) return h('small', `${plural(output.delivered, 'item')} delivered`);
  if (!ended(job)) return h('small', 'It gets the items when the run is published.');
  return h('small.warn', `${plural(job.counts.items, 'item')} withheld, because the run was not published`);
}
