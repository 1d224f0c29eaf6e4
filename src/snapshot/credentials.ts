export const MASK = '***';

/** The end of the name of a field, flag or parameter whose value is a credential. */
const NAME = String.raw`(?:pass(?:word|wd|phrase)(?:_\w{1,20})?|pass|pwd|secret(?:_?(?:id|string))?|token|auth|credentials?|signature|sig|cookie|(?:api|access|account|private|secret|shared|client|license|encryption)[\s_-]?key(?:[_-]?(?:id|data|base))?|[?&-]key)`;
const QUOTE = String.raw`\\{0,7}["']`;

/** Each pattern keeps its first group, and masks the rest of what it matches. */
const PATTERNS: readonly RegExp[] = [
  /()-----BEGIN [A-Z ]*PRIVATE KEY-----.*/gs,
  // A password in a URL can contain any character, so everything up to the last @ is masked.
  /(:\/\/[^\s:/@"]{0,128}:)[^\s"]{0,256}(?=@)/g,
  /(:\/\/)[^\s:/@"]{16,}(?=@)/g,
  /(\w:)[^\s"]{1,128}(?=@(?:tcp|unix)\()/g,
  /((?<![^\s"'=])[\w-]{1,64}:)[^\s"/]{1,128}(?=@(?!sha256)[\w.-]+:\d)/g,
  /(<(?:password|token|secret)>)[^<]+/gi,
  // The path of a chat service's webhook is its credential.
  /(\/(?:services(?=\/T\w+\/B)|api\/webhooks|webhookb2)\/|\/bot(?=\d+:))[^\s"]+/g,
  /((?:\s-u|--user)[\s=][^\s:]{1,128}:)\S+/g,
  /(\bmysql\w{0,8}\s[^|;]{0,200}?\s-p)\S+/g,
  /(\b(?:redis|valkey)-cli\s[^|;]{0,200}?(?<=\s)-a\s+)\S+/g,
  // An environment variable, as JSON or as a Go struct.
  new RegExp(
    String.raw`(name(?:${QUOTE})?:\s?(?:${QUOTE})?\w{0,60}${NAME}(?:${QUOTE})?,\s?(?:${QUOTE})?value(?:${QUOTE})?:\s?(?:${QUOTE})?)[^"}]+`,
    'gi',
  ),
  /(\btoken\s+(?:\\*["'])?)(?=[\w.-]{0,64}\d)[\w.-]{16,}/gi,
  // "may require authorization:" is part of a registry's error, and no header.
  /((?<!may require )authorization\\*["']?\s*[:=]\s*\[?\\*["']?(?:\w+\s+)?)[^\s"'\\\]]+/gi,
  /(\b(?:Bearer|Basic)\s+)(?=\S*[\d=A-Z])[\w.~+/=-]{8,}/g,
  new RegExp(String.raw`(${NAME}(?:${QUOTE})?\s*(?:=>?|:)\s*(${QUOTE}))(?:(?!(?<!\\)\2).)*`, 'gi'),
  // In `token: not found` the colon only joins two errors. So after a colon and a space, only a password, or a value with a digit, is masked.
  new RegExp(String.raw`(${NAME}(?:${QUOTE})?(?:\s*=\s*|:))(?![\s*>]|${QUOTE})(?:(?!&[\w-]+=)\S)+`, 'gi'),
  /((?:pass(?:word|wd|phrase)|pwd|client_?secret|api_?key)(?:\\*["'])?\s*:\s+)(?!\\*["'])\S+/gi,
  new RegExp(String.raw`(${NAME}(?:${QUOTE})?\s*:\s+)(?=[^\s"']*\d)[^\s"']{8,}`, 'gi'),
  new RegExp(String.raw`(--[\w-]{0,40}${NAME}\s+)[^\s-]\S*`, 'gi'),
  /((?:password|identified by)\s+(\\*["']))(?:(?!\2).)*/gi,
  // JSON web tokens, and the keys of services that give theirs a prefix.
  /()\b(?:eyJ[\w-]{8,512}\.[\w.-]{8,}|A[KS]IA[A-Z0-9]{16}|gh[opsur]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{16,}|xox[a-z]-[\w-]{10,}|hv[sb]\.[\w-]{20,}|AIza[\w-]{30,}|sk[-_][\w-]{20,})/g,
];

/** A long word of digits and letters in both cases is probably a key. A path or an identifier has real words in it. */
const LONG_WORD = /[A-Za-z0-9+/]{32,}={0,2}/g;
const isRandom = (word: string): boolean =>
  [/[a-z]/, /[A-Z][^A-Z]*[A-Z][^A-Z]*[A-Z][^A-Z]*[A-Z][^A-Z]*[A-Z]/, /\d/].every((each) => each.test(word)) &&
  !/[a-z]{8}/.test(word);

const LONGEST = 2000;

/** Masks what looks like a credential in a log line or an error message, and shortens a long one. */
export function maskCredentials(text: string): string {
  // Cut at a space, so that no credential is cut and then missed.
  const short = text.length > LONGEST ? text.slice(0, text.lastIndexOf(' ', LONGEST) + 1) : text;
  return PATTERNS.reduce((masked, pattern) => masked.replace(pattern, `$1${MASK}`), short).replace(LONG_WORD, (word) =>
    isRandom(word) ? MASK : word,
  );
}
