import * as api from './api.js';
import { byId } from './dom.js';
import * as history from './history.js';
import * as overview from './overview.js';
import * as sessions from './sessions.js';

const feedLength = 60;
const retryMs = 1000;
const historyEveryMs = 3000;

let requests = [];
let totals; // set while they have yet to be drawn
let days;
let frame;

// Drawing waits for a frame, so a tab in the background does none.
function redraw() {
  frame ??= requestAnimationFrame(() => {
    frame = undefined;
    if (totals) {
      overview.renderTotals(totals);
      overview.renderFeed(requests);
      totals = undefined;
    }
    sessions.render();
  });
}

function showLink(state) {
  byId('link').textContent = state;
  byId('link').classList.toggle('live', state === 'live');
}

function showLedgerProblem(text) {
  byId('ledger-problem').textContent = text;
  byId('ledger-problem').hidden = !text;
}

async function loadHistory() {
  if (byId('main').hidden || document.hidden) return;
  try {
    days = await api.history();
    history.render(days);
    showLedgerProblem(days.failing ? 'The ledger cannot be written, so savings by day and user are behind. The proxy\'s log has the cause.' : '');
  } catch (error) {
    // A lost connection or token shows in the feed's state instead.
    if (!(error instanceof TypeError || error instanceof api.Refused)) showLedgerProblem(error.message);
  }
}

const handlers = {
  hello(status) {
    requests = [];
    sessions.reset();
    overview.renderStatus(status);
    byId('main').hidden = false;
    showLink('live');
    loadHistory();
  },
  request(request) {
    if (requests.push(request) > feedLength) requests.shift();
  },
  update(update) {
    totals = update.totals;
    sessions.update(update.sessions);
    redraw();
  },
};

function askForToken() {
  // A fresh page holds nothing of what the old token could see.
  if (!byId('main').hidden) return location.reload();
  byId('refused').hidden = !api.hasToken();
  api.forgetToken();
  byId('sign-in').hidden = false;
  byId('token').focus();
  showLink('signed out');
}

async function connect() {
  try {
    await api.follow(handlers);
  } catch (error) {
    if (error instanceof api.Refused) return askForToken();
    console.warn(error);
  }
  showLink('reconnecting');
  setTimeout(connect, retryMs);
}

byId('sign-in').onsubmit = (event) => {
  event.preventDefault();
  api.setToken(byId('token').value.trim());
  byId('token').value = '';
  byId('sign-in').hidden = true;
  connect();
};
byId('sign-out').onclick = () => {
  api.forgetToken();
  location.reload();
};
byId('filter').oninput = redraw;
addEventListener('resize', () => {
  redraw();
  if (days) history.render(days);
});
setInterval(redraw, 1000); // ages move on
setInterval(loadHistory, historyEveryMs);
connect();
