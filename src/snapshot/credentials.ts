const MASK = '***';

/** The last word in the name of a field, flag or parameter whose value is a credential. */
const NAME = String.raw`(?:pass(?:word|wd|phrase)?|pwd|secret|token|credentials?|signature|sig|cookie|(?:api|access|account|private|secret|shared|client|license|encryption)[\s_-]?key(?:[_-]?(?:id|data))?)`;
const QUOTE = String.raw`\\*["']`;

/** Each pattern keeps its first group, and masks the rest of what it matches. */
const PATTERNS: readonly RegExp[] = [
  /()-----BEGIN [A-Z ]*PRIVATE KEY-----.*/gs,
  // A password in a URL can contain any character, so everything up to the last @ is masked.
  /(:\/\/[^\s:/@"]*:)[^\s"]*(?=@)/g,
  /(:\/\/)[^\s:/@"]{16,}(?=@)/g,
  /(\w:)[^\s"]+(?=@(?:tcp|unix)\()/g,
  /(authorization\\*["']?\s*[:=]\s*\[?\\*["']?(?:\w+\s+)?)[^\s"'\\\]]+/gi,
  /(\b(?:Bearer|Basic)\s+)(?=\S*[\d=A-Z])[\w.~+/=-]{8,}/g,
  new RegExp(String.raw`(${NAME}(?:${QUOTE})?\s*(?:=>?|:)\s*(${QUOTE}))(?:(?!(?<!\\)\2).)*`, 'gi'),
  // In `token: not found` the colon only joins two errors. So after a colon and a space, only a password is masked.
  new RegExp(String.raw`(${NAME}(?:${QUOTE})?(?:\s*=\s*|:))(?![\s*>]|${QUOTE})[^\s&]+`, 'gi'),
  /((?:pass(?:word|wd|phrase)|pwd)(?:\\*["'])?\s*:\s+)(?!\\*["'])\S+/gi,
  new RegExp(String.raw`(${NAME}(?:${QUOTE})?\s*:\s+)(?=[^\s"']*\d)[^\s"']{8,}`, 'gi'),
  new RegExp(String.raw`(--[\w-]{0,40}${NAME}\s+)[^\s-]\S*`, 'gi'),
  /((?:password|identified by)\s+(\\*["']))(?:(?!\2).)*/gi,
  // JSON web tokens, and the keys of services that give theirs a prefix.
  /()\b(?:eyJ[\w-]{8,}\.[\w.-]{8,}|A[KS]IA[A-Z0-9]{16}|gh[opsur]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{16,}|xox[a-z]-[\w-]{10,}|hv[sb]\.[\w-]{20,}|AIza[\w-]{30,}|sk[-_][\w-]{20,})/g,
];

/** A long word of digits and letters in both cases is probably a key. The names of Kubernetes objects are lower case. */
const LONG_WORD = /[A-Za-z0-9+]{32,}={0,2}/g;
const isRandom = (word: string): boolean => [/[a-z]/, /[A-Z]/, /\d.*\d/].every((each) => each.test(word));

/** Masks what looks like a credential in a log line or an error message. */
export function maskCredentials(text: string): string {
  return PATTERNS.reduce((masked, pattern) => masked.replace(pattern, `$1${MASK}`), text).replace(LONG_WORD, (word) =>
    isRandom(word) ? MASK : word,
  );
}
