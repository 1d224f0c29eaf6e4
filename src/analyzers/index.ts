import { Engine } from '../engine/engine.ts';
import { apiServiceAnalyzer } from './api-service/analyzer.ts';
import { autoscalerAnalyzer } from './autoscaler/analyzer.ts';
import { budgetAnalyzer } from './budget/analyzer.ts';
import { claimAnalyzer } from './claim/analyzer.ts';
import { controlPlaneAnalyzer } from './control-plane/analyzer.ts';
import { cronJobAnalyzer } from './cron-job/analyzer.ts';
import { customAnalyzer } from './custom/analyzer.ts';
import { deletionAnalyzer } from './deletion/analyzer.ts';
import { helmAnalyzer } from './helm/analyzer.ts';
import { ingressAnalyzer } from './ingress/analyzer.ts';
import { nodeAnalyzer } from './node/analyzer.ts';
import { podAnalyzer } from './pod/analyzer.ts';
import { serviceAnalyzer } from './service/analyzer.ts';
import { volumeAnalyzer } from './volume/analyzer.ts';
import { webhookAnalyzer } from './webhook/analyzer.ts';
import { workloadAnalyzer } from './workload/analyzer.ts';

/**
 * A new kind is one folder beside this file, and one line here. In a scan, an object that several targets lead to
 * belongs to the first of them, and an object that is already the cause for an earlier one is not reported again.
 */
export const engine = new Engine([
  deletionAnalyzer,
  podAnalyzer,
  workloadAnalyzer,
  cronJobAnalyzer,
  nodeAnalyzer,
  claimAnalyzer,
  volumeAnalyzer,
  serviceAnalyzer,
  ingressAnalyzer,
  autoscalerAnalyzer,
  webhookAnalyzer,
  apiServiceAnalyzer,
  budgetAnalyzer,
  helmAnalyzer,
  controlPlaneAnalyzer,
  customAnalyzer,
]);
