// Shows the view that the address names, and keeps it up to date.
//
// A view is a function that fills <main> and returns its refresh, if it has one.

import {connection, get} from './api.js';
import {builder} from './builder.js';
import {closeDialog} from './dialog.js';
import {h} from './dom.js';
import {newCrawl} from './form.js';
import {serverIsBack} from './forms.js';
import {jobPage} from './job.js';
import {jobList} from './jobs.js';
import {repairPage} from './repair.js';
import {onSignOutElsewhere, redeemCode, signInForm, signOut} from './session.js';
import {spiderPage} from './spider.js';

const refreshEvery = 1000;
const $ = id => document.getElementById(id);

let server; // what it offers; undefined until it has answered
let refresh, timer;

// newMain makes a new element, so that a late answer to the last view goes nowhere.
function newMain() {
  const main = h('main');
  document.querySelector('main').replaceWith(main);
  closeDialog();
  document.title = 'trawl';
  return main;
}

function route() {
  const main = newMain();
  const [path, query] = location.hash.split('?');
  const [, view, name, part] = path.split('/');
  if (view === 'sign-in') return signInByLink(name);
  $('start-links').hidden = !server;
  // A view with nothing to refresh still has to notice that the session has ended.
  refresh = server ? open(main, view, name, part, new URLSearchParams(query)) ?? (() => get('v1/server')) : connect;
  poll();
}

function open(main, view, name, part, query) {
  if (view === 'new') return newCrawl(main, server);
  if (view === 'build') return builder(main, server);
  if (view !== 'jobs' || !name) return jobList(main);
  if (part === 'spider') return spiderPage(main, name);
  if (part === 'repair') return repairPage(main, name);
  return jobPage(main, name, server, {tab: part, ...Object.fromEntries(query)});
}

async function connect() {
  server = await get('v1/server');
  $('version').textContent = server.version;
  $('sign-out').hidden = !server.token;
  route();
}

async function poll() {
  clearTimeout(timer);
  const mine = refresh;
  if (!mine) return;
  let trouble = '';
  try {
    await mine();
    serverIsBack();
  } catch (problem) {
    trouble = problem.status ? problem.message : 'Reconnecting…';
    if (!('detail' in problem)) reportError(problem);
  }
  if (mine !== refresh) return;
  showTrouble(trouble);
  clearTimeout(timer);
  if (!document.hidden) timer = setTimeout(poll, refreshEvery);
}

function showTrouble(text) {
  $('link').textContent = text;
  document.body.classList.toggle('stale', text !== '');
}

async function signInByLink(code) {
  refresh = undefined;
  history.replaceState(null, '', '#/');
  const error = await redeemCode(code);
  if (error) askForToken(error);
  else route();
}

// askForToken removes all that the session has shown. The address stays, so the view comes back.
function askForToken(error = '') {
  server = refresh = undefined;
  $('start-links').hidden = $('sign-out').hidden = true;
  showTrouble('');
  const form = signInForm(error, route);
  newMain().append(form);
  form.elements.token.focus();
}

$('sign-out').onclick = () => signOut(askForToken);
connection.addEventListener('unauthorized', () => refresh && askForToken(server ? 'Your session has ended.' : ''));
onSignOutElsewhere(poll);
addEventListener('hashchange', route);
document.addEventListener('visibilitychange', () => document.hidden || poll());
route();
