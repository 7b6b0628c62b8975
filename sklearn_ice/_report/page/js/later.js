const FIRST_PAUSE_MS = 500;
const PAUSE_MS = 20;

const waiting = new Set();
let timer;

/** Run a job once the reader has paused, and after those that already wait. */
export function later(job) {
  waiting.add(job);
  clearTimeout(timer);
  timer = setTimeout(runNext, FIRST_PAUSE_MS);
}

function runNext() {
  const [job] = waiting;
  waiting.delete(job);
  if (waiting.size) timer = setTimeout(runNext, PAUSE_MS);
  job();
}
