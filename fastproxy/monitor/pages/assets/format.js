// Spelling only: the proxy works out every figure and share.

const compact = new Intl.NumberFormat('en-US', { notation: 'compact', maximumSignificantDigits: 3 });
const whole = new Intl.NumberFormat('en-US');
const money = new Intl.NumberFormat('en-US', { style: 'currency', currency: 'USD', signDisplay: 'negative' });
const time = new Intl.DateTimeFormat('en-GB', { timeStyle: 'medium' });
const date = new Intl.DateTimeFormat('en-US', { month: 'short', day: 'numeric' });

export const count = (n) => compact.format(n).replace('K', 'k');
export const exact = (n) => whole.format(n);
export const dollars = (usd) => money.format(usd);
export const percent = (p) => `${Math.round(p) || 0}%`;
export const plural = (n, noun) => `${exact(n)} ${noun}${n === 1 ? '' : 's'}`;
export const clock = (when) => time.format(new Date(when));
export const day = (isoDate) => date.format(new Date(`${isoDate}T12:00`));
export const moment = (when) => `${date.format(new Date(when))}, ${clock(when)}`;
export const tone = (n) => (n > 0 ? 'gain' : n < 0 ? 'loss' : 'muted');

// Control and direction characters would let a name rearrange what is around it.
export const name = (text = '') => text.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, '\ufffd');

// A UUID's first group is enough to tell sessions apart.
export const shortName = (id) => name(id).replace(/^([0-9a-f]{8})[0-9a-f-]{8,}$/i, '$1');

export function ago(when) {
  const seconds = Math.max(0, (Date.now() - new Date(when)) / 1000);
  if (seconds < 10) return 'now';
  const [size, unit] = [[86400, 'd'], [3600, 'h'], [60, 'm'], [1, 's']].find(([size]) => seconds >= size);
  return `${Math.floor(seconds / size)}${unit} ago`;
}

export const isZero = (amount) => !amount.chars && !amount.tokens && !amount.cost;

// What was saved or, where only shadow mode ran, what would have been.
export function headline(totals) {
  const shadow = isZero(totals.saved) && !isZero(totals.would_save);
  return shadow
    ? { shadow, amount: totals.would_save, share: totals.percent.would_save }
    : { shadow, amount: totals.saved, share: totals.percent.bill };
}

export const priced = (totals) => !totals.unpriced || totals.bill_usd > 0;

// Dollars say so where they leave out models with no known price.
export function price(totals, usd) {
  if (!priced(totals)) return 'no price';
  return dollars(usd) + (totals.unpriced ? ' + unpriced' : '');
}

export function saving(totals) {
  const { shadow, amount, share } = headline(totals);
  const text = priced(totals) ? `${price(totals, amount.usd)} (${percent(share)})` : percent(share);
  return { text: shadow ? `would save ${text}` : text, tone: shadow ? 'muted' : tone(share) };
}

const reported = ({ usage }) => usage.input + usage.cache_read + usage.cache_write > 0;
export const cacheHits = (totals) => (reported(totals) ? percent(totals.percent.cache_hit) : '–');
