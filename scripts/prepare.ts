// What npm runs after `npm ci`, before `npm pack`, and in its own clone when it installs a git URL.
import { existsSync, mkdirSync, realpathSync, unlinkSync } from 'node:fs';
import path from 'node:path';
import './build.ts';
import { ROOT } from './bundle.ts';

/*
 * For `npm install -g git+...`, npm first runs a second `npm install` in its clone. That one inherits -g, and puts a
 * link to the clone where the package is about to be unpacked. The clone is then deleted, and no command is left.
 * So once the inner run, which has _PACOTE_NO_PREPARE_ set, is over, that link becomes the folder that npm expects.
 */
const { npm_config_global_prefix: prefix, _PACOTE_NO_PREPARE_: isInnerRun } = process.env;
if (prefix && !isInnerRun && ROOT.includes(path.join('_cacache', 'tmp', 'git-clone'))) {
  const destination = path.join(prefix, 'lib', 'node_modules', 'kubectl-unstick');
  if (existsSync(destination) && realpathSync(destination) === ROOT) {
    unlinkSync(destination);
    mkdirSync(destination);
  }
}
