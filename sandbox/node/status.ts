import { NODE_ADDRESS, type Container } from "./model.js";

export interface Terminated {
  exitCode: number;
  reason: string;
  startedAt: string;
  finishedAt: string;
}

export interface ContainerState {
  waiting?: { reason: string; message?: string };
  running?: { startedAt: string };
  terminated?: Terminated;
}

/** What the node knows of one container. */
export interface ContainerRecord {
  readonly spec: Container;
  readonly isInit: boolean;
  state: ContainerState;
  lastState: ContainerState;
  ready: boolean;
  restartCount: number;
  log: string[];
  previousLog?: string[];
}

export function timestamp(): string {
  return new Date().toISOString().replace(/\.\d+/, "");
}

export function isSidecar({ isInit, spec }: ContainerRecord): boolean {
  return isInit && spec.restartPolicy === "Always";
}

function containerStatus({ spec, state, lastState, ready, restartCount }: ContainerRecord): object {
  const started = state.running !== undefined;
  return { name: spec.name, image: spec.image, imageID: "", state, lastState, ready, restartCount, started };
}

/** Keeps a pod's status, with the time at which each condition last changed. */
export class StatusBuilder {
  private readonly startTime = timestamp();
  private readonly transitions = new Map<string, { status: string; lastTransitionTime: string }>();

  constructor(private readonly address: string) {}

  build(containers: readonly ContainerRecord[], outcome?: "Succeeded" | "Failed"): object {
    const init = containers.filter(({ isInit }) => isInit);
    const main = containers.filter(({ isInit }) => !isInit);
    const blame = (reason: string, status: string, list: ContainerRecord[]): object | undefined => {
      const names = list.filter(({ ready }) => !ready).map(({ spec }) => spec.name);
      return names.length ? { reason, message: `containers with ${status} status: [${names.join(" ")}]` } : undefined;
    };
    const hasStarted = ({ state, lastState }: ContainerRecord): boolean => !state.waiting || !!lastState.terminated;
    const unready = outcome
      ? { reason: outcome === "Succeeded" ? "PodCompleted" : "PodFailed" }
      : blame("ContainersNotReady", "unready", [...init.filter(isSidecar), ...main]);
    const uninitialized = main.some(hasStarted) ? undefined : blame("ContainersNotInitialized", "incomplete", init);
    return {
      phase: outcome ?? (main.every(hasStarted) ? "Running" : "Pending"),
      conditions: [
        this.condition("Initialized", uninitialized),
        this.condition("Ready", unready),
        this.condition("ContainersReady", unready),
        this.condition("PodScheduled"),
      ],
      startTime: this.startTime,
      hostIP: NODE_ADDRESS,
      hostIPs: [{ ip: NODE_ADDRESS }],
      podIP: this.address,
      podIPs: [{ ip: this.address }],
      initContainerStatuses: init.map(containerStatus),
      containerStatuses: main.map(containerStatus),
    };
  }

  private condition(type: string, problem?: object): object {
    const status = problem ? "False" : "True";
    if (this.transitions.get(type)?.status !== status) {
      this.transitions.set(type, { status, lastTransitionTime: timestamp() });
    }
    return { type, ...this.transitions.get(type), ...problem };
  }
}
