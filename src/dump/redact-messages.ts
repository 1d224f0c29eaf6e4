// Kubernetes quotes commands, and the output of commands, in its events and statuses.
import { MASK, maskCredentials } from '../snapshot/credentials.ts';

/** The command of a hook, the command of a probe that has timed out, and the query of a URL. */
const QUOTED_SETTINGS =
  /(?<=lifecycle hook \(\[).*?(?=\]\) for Container)|(?<=command(?: timed out:)? \\?['"]).*(?=['"] (?:exited|timed out))|(?<=:\/\/[^\s"?]{1,256}\?)[^\s"]+/gs;

/** The kubelet writes these results itself. Any other result of a probe is the output of the container. */
const OWN_RESULT = String.raw`Get "|dial tcp |HTTP probe failed with statuscode|timeout: |service unhealthy|command timed out|command "|rpc error: |OCI runtime `;
const OUTPUT = new RegExp(
  String.raw`(?<=^\w+ probe (?:failed|warning): )(?!${OWN_RESULT}).+|(?<=statuscode: \d{3}\s).+|(?<=' exited with \d+: ).+`,
  's',
);

/** `programs` are the names of programs that the dump holds anyway. The output of a command counts as a log. */
export function redactMessage(message: string, programs: ReadonlySet<string>, keepsLogs: boolean): string {
  // The runtime names the program that it cannot start. By mistake, that can be a whole command line, or a variable's value.
  const [, program] = /\bexec: \\*"(.+?)\\*": /s.exec(message) ?? [];
  const isPlain = program === undefined || programs.has(program) || /^\.?(\/[\w.-]+)+$/.test(program);
  const named = isPlain
    ? message
    : message.replace(/(?<=\bexec: \\*").+?(\\*": )(?:stat .*(?=: (?:no such file|permission denied)))?/s, `${MASK}$1`);
  return maskCredentials((keepsLogs ? named : named.replace(OUTPUT, MASK)).replace(QUOTED_SETTINGS, MASK));
}
