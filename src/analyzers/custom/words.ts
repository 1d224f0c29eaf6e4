// The words with which controllers describe a state. They are matched in types, reasons and phases alike.

const anyWord = (words: string): RegExp => new RegExp(`^(${words.trim().split(/\s+/).join('|')})$`);

const FAILURE =
  anyWord(`fail(s|ed|ure|ures|ing)? err(ors?|ored)? degraded stalled invalid unhealthy unavailable denied rejected refused
  aborted broken terminal unreachable fatal exceeded timeout timedout backoff crash(ed|ing|loop)? forbidden unauthorized unsupported
  misconfigured unrecoverable faulted unschedulable red critical missing inconclusive unsuccessful conflict(ed)? violat(ed|ions?) lost`);
const NEGATION = anyWord('no not non without never ignore on');
const LACKS = anyWord('found allowed permitted supported valid matching such');
const PROGRESS =
  anyWord(`pending waiting wait awaiting progress(ing)? creating provisioning initiali[sz]ing reconciling updating upgrading installing
  starting deploying scaling issuing processing running rolling restarting migrating syncing applying deleting bootstrapping queued new
  scheduled configuring preparing building requested dependency started restoring`);
const PAUSE = anyWord('paused? suspended hibernat(ed|ing|ion) ignored idle');
const HEALTH =
  anyWord(`ready available healthy synced synchroni[sz]ed succeeded success(ful)? accepted programmed admitted valid(ated)? reconciled
  established installed applied deployed provisioned bound connected online refs`);

/** Splits `CrashLoopBackOff`, `HEALTH_ERR` and `example.com/app-ready` into words in lower case. */
export const wordsOf = (text: string): string[] =>
  text
    .replace(/^\S*\//, '')
    .replace(/([a-z])([A-Z])|([A-Z])([A-Z][a-z])/g, '$1$3 $2$4')
    .toLowerCase()
    .replace(/\b(back|timed?) (off|out)\b/g, '$1$2')
    .replace(/\bfail(ing)? over\b/g, 'failover')
    .match(/[a-z]+/g) ?? [];

export function saysFailure(text: string = ''): boolean {
  const words = wordsOf(text);
  const isNegated = (index: number): boolean => words.slice(0, index).some((word) => NEGATION.test(word));
  return words.some((word, index) =>
    FAILURE.test(word) ? !isNegated(index) : LACKS.test(word) && /^(no|not)$/.test(words[index - 1] ?? ''),
  );
}

export const saysProgress = (text: string = ''): boolean => wordsOf(text).some((word) => PROGRESS.test(word));

export function saysPaused(text: string = ''): boolean {
  const words = wordsOf(text);
  return words.some((word) => PAUSE.test(word)) && !words.some((word) => NEGATION.test(word));
}

/** Whether a text ends in a word for health, as in `DatabaseReady`. `isNegated` selects `NotReady` instead. */
export function namesHealth(text: string, isNegated: boolean = false): boolean {
  const words = wordsOf(text);
  return HEALTH.test(words.at(-1) ?? '') && words.includes('not') === isNegated;
}
