import { OlmError } from "../common/errors.js";
import { canonicalJson } from "../common/json.js";
import type { KubeObject } from "../k8s/objects.js";
import type { Cluster } from "../kube/cluster.js";
import type { Connection } from "../kube/kubeconfig.js";
import type { Declaration, DeclaredOperand } from "../model/program.js";
import { metadataPool } from "../observe/metadata-cache.js";
import type { OperandDefaults } from "../operand/plan.js";
import { OperandSchemas } from "../operand/schemas.js";
import type { Host } from "./host.js";
import type { ClaimHandoff, Handoff, InstallationHandoff, OperandHandoff } from "./protocol.js";
import type { InputChanges } from "./repair.js";
import { isOnClusterOf, type Inputs, type State } from "./state.js";

/** Holds what `check` learns until the same resource's `diff`, `create` or `update`. */
class Checked<T extends { readonly handoff: Handoff }> {
  private readonly kept = new Map<string, T>();
  private readonly existing = new Set<string>();

  constructor(private readonly identityInput: string) {}

  keep(olds: Inputs, inputs: Inputs, value: T): void {
    if (olds[this.identityInput] === inputs[this.identityInput])
      this.existing.add(`${value.handoff.urn} ${String(olds[this.identityInput])}`);
    this.kept.set(this.keyOf(inputs), value);
  }

  /** Whether the resource at this URN stood for the same before the run. A delete left pending there has another. */
  hadAlready({ messagesTo: urn }: State, identity: string): boolean {
    return this.existing.has(`${urn} ${identity}`);
  }

  all(): T[] {
    return [...this.kept.values()];
  }

  /** Nothing for the `diff` of a refresh, or of a resource that `--target` leaves out. */
  peek(inputs: Inputs): T | undefined {
    return this.kept.get(this.keyOf(inputs));
  }

  recall(inputs: Inputs): T {
    const value = this.peek(inputs);
    if (!value)
      throw new OlmError("Pulumi asked for a change that it hadn't checked in this run. Run `pulumi up` again.");
    return value;
  }

  private keyOf(inputs: Inputs): string {
    return canonicalJson([inputs[this.identityInput], inputs.connection]);
  }
}

export interface CheckedClaim {
  readonly handoff: ClaimHandoff;
  readonly connection: string;
  /** Known once the Claim has been created, or found unchanged. */
  token?: string;
}

export interface CheckedInstallation extends InputChanges {
  readonly handoff: InstallationHandoff;
  readonly package: string;
  readonly connection: string;
}

export interface CheckedOperand extends InputChanges {
  readonly handoff: OperandHandoff;
  readonly object: KubeObject;
  readonly defaults: OperandDefaults;
  readonly declared: DeclaredOperand;
  token?: string;
}

/** What the providers of one Pulumi run share. Pulumi deletes only after it has checked every resource that it will. */
export class Session {
  readonly claims = new Checked<CheckedClaim>("package");
  readonly installations = new Checked<CheckedInstallation>("package");
  readonly operands = new Checked<CheckedOperand>("identity");
  readonly schemas = new OperandSchemas();
  /** The resources that the program declares, and that it can't tell Pulumi to have dealt with. */
  readonly declarations: Declaration[] = [];
  /** By connection: why it must not be written to, once one resource has found it to reach another cluster. */
  readonly switched = new Map<string, string>();
  /** For a refresh. */
  readonly metadataOf = metadataPool();
  /** From the handoffs, for the calls that get none, such as a delete. */
  report?: Pick<Handoff, "relayTo" | "preview">;

  constructor(readonly host: Host) {}

  connect({ connection }: Pick<State, "connection">): Cluster {
    return this.host.clusterFor(JSON.parse(connection) as Connection);
  }

  /** The checked resource that stands for a package, if the program has one. */
  successorOf(
    state: State,
    name: string,
  ): (Pick<CheckedClaim, "connection" | "token"> & Pick<CheckedInstallation, "handoff">) | undefined {
    const isHere = ({ handoff }: CheckedClaim | CheckedInstallation): boolean => isOnClusterOf(state, handoff);
    return (
      this.claims.all().find((each) => each.handoff.request.package === name && isHere(each)) ??
      this.installations.all().find((each) => each.package === name && isHere(each))
    );
  }

  /** What the program declares that Pulumi hasn't checked. A delete that an earlier run left pending may share its URN. */
  skipped(): Declaration[] {
    const all = [...this.claims.all(), ...this.installations.all(), ...this.operands.all()];
    const checked = new Set(all.flatMap(({ handoff }) => (handoff.cluster ? handoff.urn : [])));
    return this.declarations.filter(({ urn }) => !checked.has(urn));
  }
}
