import { Engine } from '../engine/engine.ts';
import { claimAnalyzer } from './claim/analyzer.ts';
import { controlPlaneAnalyzer } from './control-plane/analyzer.ts';
import { deletionAnalyzer } from './deletion/analyzer.ts';
import { nodeAnalyzer } from './node/analyzer.ts';
import { podAnalyzer } from './pod/analyzer.ts';
import { serviceAnalyzer } from './service/analyzer.ts';
import { workloadAnalyzer } from './workload/analyzer.ts';

/** A new kind is one folder beside this file, and one line here. */
export const engine = new Engine([
  deletionAnalyzer,
  podAnalyzer,
  workloadAnalyzer,
  nodeAnalyzer,
  claimAnalyzer,
  serviceAnalyzer,
  controlPlaneAnalyzer,
]);
