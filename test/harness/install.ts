import { controlPlaneFolder, HELM_VERSIONS, helmProgram, kubeletFolder } from './binaries.ts';
import { whyNoKubelet } from './kubelet.ts';

await controlPlaneFolder();
const reason = whyNoKubelet();
if (reason) console.error(`\nSkipping the tests that need a kubelet: ${reason}\n`);
else {
  await kubeletFolder();
  for (const version of HELM_VERSIONS) await helmProgram(version);
}
