// The main script of the executable. It starts the bundle with a code cache from a real diagnosis. Node's own code cache
// has only the top level of a script, so every function would be compiled again at each start.
import { readFileSync, writeFileSync } from 'node:fs';
import { getRawAsset, isSea } from 'node:sea';
import { Script } from 'node:vm';

function start(source: string, cachedData?: Uint8Array): Script {
  // V8 ignores a cache that is empty, or that does not fit this machine.
  const script = new Script(`(function(require,__filename){${source}\n})`, { filename: 'kubectl-unstick', cachedData });
  (script.runInThisContext() as (load: NodeJS.Require, file: string) => void)(require, __filename);
  return script;
}

if (isSea()) start(Buffer.from(getRawAsset('bundle')).toString(), new Uint8Array(getRawAsset('cache')));
else {
  // The build runs this script as: node launcher.cjs BUNDLE CACHE ARGUMENTS...
  const [bundle = '', cache = ''] = process.argv.splice(2, 2);
  const script = start(readFileSync(bundle, 'utf8'));
  process.on('exit', () => writeFileSync(cache, script.createCachedData()));
}
