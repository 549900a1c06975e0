import { Duration } from "aws-cdk-lib";
import {
  Dashboard,
  GraphWidget,
  type IMetric,
  MathExpression,
  Metric,
  Stats,
} from "aws-cdk-lib/aws-cloudwatch";
import type { IFunction } from "aws-cdk-lib/aws-lambda";
import type { Construct } from "constructs";
import { METRIC_NAMESPACE, POOL_METRICS, type PoolMetric, type TotalMetric } from "../lib/runtime.ts";
import type { Functions } from "./functions.ts";
import type { Storage } from "./storage.ts";

const PERIOD = Duration.minutes(1);
const POOLS_PER_GRAPH = 20;
/** A dashboard is 24 units wide. */
const GRAPH_WIDTH = 6;

const POOL_GRAPHS: Record<PoolMetric, { title: string; statistic: string }> = {
  QueuedJobs: { title: "Queued jobs", statistic: Stats.MAXIMUM },
  LongestWait: { title: "Longest wait", statistic: Stats.MAXIMUM },
  IdleRunners: { title: "Idle runners", statistic: Stats.MAXIMUM },
  BusyRunners: { title: "Busy runners", statistic: Stats.MAXIMUM },
  BelowMinimum: { title: "Below minimum", statistic: Stats.MAXIMUM },
  StandingFaults: { title: "Standing faults", statistic: Stats.MAXIMUM },
  Interruptions: { title: "Interruptions", statistic: Stats.SUM },
  Paused: { title: "Paused", statistic: Stats.MAXIMUM },
};

export function createDashboard(
  scope: Construct,
  name: string,
  { listener, ...functions }: Functions,
  { queue, deadLetters }: Storage,
  hasUrl: boolean,
): Dashboard {
  const perFunction = (metric: string, statistic: string): IMetric[] =>
    Object.entries(functions).map(([label, { lambda }]) =>
      lambda.metric(metric, { label, statistic, period: PERIOD }),
    );
  return new Dashboard(scope, "Dashboard", {
    widgets: [
      (Object.keys(POOL_METRICS) as PoolMetric[]).map((metric) => poolGraph(name, metric)),
      totalGraphs(name),
      [
        graph("Invocations", "Count", perFunction("Invocations", Stats.SUM)),
        graph("Function errors", "Count", perFunction("Errors", Stats.SUM)),
        graph("Function throttles", "Count", perFunction("Throttles", Stats.SUM)),
        graph("Longest invocation", "Milliseconds", perFunction("Duration", Stats.MAXIMUM)),
        ...(functions.webhook && hasUrl
          ? [
              graph("Webhooks refused or failed", "Count", [
                functions.webhook.lambda.metric("Url4xxCount", { label: "4xx", statistic: Stats.SUM }),
                functions.webhook.lambda.metric("Url5xxCount", { label: "5xx", statistic: Stats.SUM }),
              ]),
            ]
          : []),
        graph("Oldest wake", "Seconds", [queue.metricApproximateAgeOfOldestMessage()]),
        graph("Dead letters", "Count", [deadLetters.metricApproximateNumberOfMessagesVisible()]),
        ...(listener ? listenerGraphs(listener.lambda) : []),
      ],
    ],
  });
}

/** A search finds the pools, so the dashboard is the same size however many there are. */
function poolGraph(deployment: string, metric: PoolMetric): GraphWidget {
  const { title, statistic } = POOL_GRAPHS[metric];
  const highestPools = new MathExpression({
    expression: `SORT(${search(deployment, metric, "Pool", statistic)}, MAX, DESC, ${POOLS_PER_GRAPH})`,
    // biome-ignore lint/suspicious/noTemplateCurlyInString: CloudWatch fills this in.
    label: "${PROP('Dim.Pool')}",
    period: PERIOD,
  });
  return graph(`${title} (top ${POOLS_PER_GRAPH} pools)`, POOL_METRICS[metric], [highestPools]);
}

function totalGraphs(deployment: string): GraphWidget[] {
  const total = (metricName: TotalMetric, label: string): IMetric =>
    new Metric({
      namespace: METRIC_NAMESPACE,
      metricName,
      dimensionsMap: { Deployment: deployment },
      label,
      statistic: Stats.SUM,
      period: PERIOD,
    });
  const causes = new MathExpression({
    expression: search(deployment, "InterruptionsByCause", "Cause", Stats.SUM),
    // biome-ignore lint/suspicious/noTemplateCurlyInString: CloudWatch fills this in.
    label: "${PROP('Dim.Cause')}",
    period: PERIOD,
  });
  return [
    graph("Interruptions by cause", "Count", [causes]),
    graph("Job minutes lost", "Minutes", [total("JobMinutesLost", "All pools")]),
    graph("Re-runs", "Count", [total("Reruns", "All pools")]),
  ];
}

/** Apart from the other functions, whose durations its quarter of an hour would flatten. */
function listenerGraphs(listener: IFunction): GraphWidget[] {
  const metric = (name: string, statistic: string): IMetric =>
    listener.metric(name, { label: name, statistic, period: PERIOD });
  return [
    graph("Listener health", "Count", [
      ...["Invocations", "Errors", "Throttles"].map((name) => metric(name, Stats.SUM)),
      metric("ConcurrentExecutions", Stats.MAXIMUM),
    ]),
    graph("Listener's longest invocation", "Milliseconds", [metric("Duration", Stats.MAXIMUM)]),
  ];
}

/** One line for each value of the dimension. */
function search(deployment: string, metric: PoolMetric | TotalMetric, by: string, statistic: string): string {
  const terms = `{${METRIC_NAMESPACE},Deployment,${by}} Deployment="${deployment}" MetricName="${metric}"`;
  return `SEARCH('${terms}', '${statistic}')`;
}

function graph(title: string, unit: string, left: IMetric[]): GraphWidget {
  return new GraphWidget({
    title,
    left,
    leftYAxis: { min: 0, label: unit, showUnits: false },
    period: PERIOD,
    width: GRAPH_WIDTH,
  });
}
