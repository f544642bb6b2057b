import { hideTip, shape, showTip } from './dom.js';
import * as format from './format.js';

const margin = { top: 10, right: 10, bottom: 22, left: 52 };

// axis spans low to high with round steps, and draws their lines and labels.
function axis(box, low, high, label) {
  const rough = (high - low || 1) / 5;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((multiple) => multiple * power >= rough);
  const first = Math.floor(low / step);
  const last = Math.max(Math.ceil(high / step), first + 1);
  const y = (value) => box.bottom - ((value / step - first) / (last - first)) * (box.bottom - box.top);
  const marks = [];
  for (let i = first; i <= last; i++) {
    const at = Math.round(y(i * step)) + 0.5;
    marks.push(
      shape('line', { class: 'grid', x1: box.left, x2: box.right, y1: at, y2: at }),
      shape('text', { x: box.left - 8, y: at + 4, 'text-anchor': 'end' }, label(i * step)),
    );
  }
  return { y, marks };
}

function boxOf(holder) {
  return { left: margin.left, top: margin.top, right: holder.clientWidth - margin.right, bottom: holder.clientHeight - margin.bottom };
}

const peak = (points) => Math.max(1, ...points.map((p) => Math.max(p.direct, p.context)));

function sizes(points, x, y, radius) {
  const drawn = ['direct', 'context'].flatMap((series) => {
    const line = points.map((p, i) => `${x(i).toFixed(1)},${y(p[series]).toFixed(1)}`).join(' ');
    return [
      shape('polygon', { class: `area ${series}`, points: `${x(0)},${y(0)} ${line} ${x(points.length - 1)},${y(0)}` }),
      shape('polyline', { class: `line ${series}`, points: points.length > 1 ? line : `${line} ${line}` }),
    ];
  });
  points.forEach((p, i) => {
    if (p.cut) drawn.push(shape('circle', { class: p.cut, cx: x(i), cy: y(p.context), r: p.cut === 'trim' ? radius * 0.8 : radius }));
  });
  return drawn;
}

export function sparkline(points = []) {
  const [width, height, pad] = [200, 28, 3];
  const top = peak(points);
  const x = (i) => pad + (i / Math.max(points.length - 1, 1)) * (width - 2 * pad);
  const y = (value) => height - pad - (value / top) * (height - 2 * pad);
  return shape('svg', { width, height, 'aria-hidden': true }, ...sizes(points, x, y, 2.2));
}

// Requests are evenly spaced, so that a lunch break does not flatten the rest.
export function drawContext(holder, { points = [], budget }, names) {
  const box = boxOf(holder);
  const last = points.length - 1;
  const showBudget = budget > 0 && budget < 4 * peak(points);
  const { y, marks } = axis(box, 0, Math.max(peak(points), showBudget ? budget : 5), format.count);
  const x = (i) => box.left + (i / Math.max(last, 1)) * (box.right - box.left);
  if (showBudget) marks.push(shape('line', { class: 'budget', x1: box.left, x2: box.right, y1: y(budget), y2: y(budget) }));
  const steps = Math.min(last, Math.max(1, Math.floor((box.right - box.left) / 170)));
  for (let step = 0; step <= steps; step++) {
    const i = Math.round((step / Math.max(steps, 1)) * last);
    const anchor = step === 0 ? 'start' : step === steps ? 'end' : 'middle';
    marks.push(shape('text', { x: x(i), y: box.bottom + 17, 'text-anchor': anchor }, format.clock(points[i].t)));
  }
  const cursor = shape('line', { class: 'cursor', y1: box.top, y2: box.bottom, visibility: 'hidden' });
  holder.replaceChildren(shape('svg', { role: 'img', 'aria-label': 'Context size in tokens, with and without cliff' }, ...marks, ...sizes(points, x, y, 4.5), cursor));

  holder.onpointermove = (event) => {
    const share = (event.clientX - holder.getBoundingClientRect().left - box.left) / (box.right - box.left);
    const i = Math.round(Math.min(Math.max(share, 0), 1) * last);
    const p = points[i];
    if (!p) return;
    for (const end of ['x1', 'x2']) cursor.setAttribute(end, x(i));
    cursor.removeAttribute('visibility');
    showTip(event, [
      format.clock(p.t) + (p.cut ? ` · ${p.cut}` : ''),
      `${format.exact(p.context)} tokens ${names.context}`,
      `${format.exact(p.direct)} tokens ${names.direct}`,
    ]);
  };
  holder.onpointerleave = () => {
    cursor.setAttribute('visibility', 'hidden');
    hideTip();
  };
}

// Each day is a stack of {user, colour, value}: gains go up, losses down.
export function drawDays(holder, days, label) {
  const box = boxOf(holder);
  const sum = (parts, side) => parts.reduce((total, part) => total + side(part.value, 0), 0);
  const low = Math.min(...days.map((d) => sum(d.parts, Math.min)));
  const high = Math.max(...days.map((d) => sum(d.parts, Math.max)));
  const { y, marks } = axis(box, low, Math.max(high, low + 0.05), label);
  const slot = (box.right - box.left) / days.length;
  const width = Math.min(slot * 0.64, 48);
  const labelEvery = Math.ceil(64 / slot);
  days.forEach(({ date, parts }, i) => {
    const left = box.left + i * slot;
    let [up, down] = [0, 0];
    for (const { colour, value } of parts) {
      const top = value > 0 ? (up += value) : (down += value) - value;
      marks.push(shape('rect', { class: `bar ${colour}`, x: left + (slot - width) / 2, width, y: y(top), height: y(0) - y(Math.abs(value)) }));
    }
    if ((days.length - 1 - i) % labelEvery === 0) {
      marks.push(shape('text', { x: left + slot / 2, y: box.bottom + 17, 'text-anchor': 'middle' }, format.day(date)));
    }
    const target = shape('rect', { class: 'day', x: left, width: slot, y: box.top, height: box.bottom - box.top });
    target.onpointermove = (event) => showTip(event, [format.day(date), ...parts.map((part) => `${label(part.value)}  ${part.user}`)]);
    marks.push(target);
  });
  holder.onpointerleave = hideTip;
  holder.replaceChildren(shape('svg', { role: 'img', 'aria-label': 'Estimated savings by day' }, ...marks));
}
