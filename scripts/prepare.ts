// npm runs this script after `npm ci`, before `npm pack`, and in a temporary clone when it installs a git URL.
import { existsSync, mkdirSync, realpathSync, unlinkSync } from 'node:fs';
import path from 'node:path';
import './build.ts';
import { ROOT } from './bundle.ts';

/*
 * For `npm install -g git+...`, npm first runs an inner `npm install` in its clone. The inner run inherits -g, so it
 * creates a link to the clone at the path where the package will be unpacked. npm then deletes the clone, and the
 * installed command disappears with it. To prevent that, replace the link with an empty folder after the inner run.
 * Only the inner run has _PACOTE_NO_PREPARE_ set.
 */
const { npm_config_global_prefix: prefix, _PACOTE_NO_PREPARE_: isInnerRun } = process.env;
if (prefix && !isInnerRun && ROOT.includes(path.join('_cacache', 'tmp', 'git-clone'))) {
  const destination = path.join(prefix, 'lib', 'node_modules', 'kubectl-unstick');
  if (existsSync(destination) && realpathSync(destination) === ROOT) {
    unlinkSync(destination);
    mkdirSync(destination);
  }
}
