import { objectsAt, textAt, textsAt } from "../common/json.js";
import { apiVersionOf, gvkOf, type Gvk } from "../common/objects.js";
import type { ApiTransport } from "./cluster.js";

export interface ApiResource extends Gvk {
  readonly plural: string;
  readonly namespaced: boolean;
  readonly verbs: readonly string[];
}

/** What a cluster serves at one moment. A group's preferred version comes first. */
export class Discovery {
  constructor(
    readonly resources: readonly ApiResource[],
    /** Groups whose server didn't answer, so that their kinds are unknown. */
    readonly silentGroups: readonly string[],
  ) {}

  versionsOf({ group, kind }: Omit<Gvk, "version">): ApiResource[] {
    return this.resources.filter((resource) => resource.kind === kind && resource.group === group);
  }

  find(api: Gvk): ApiResource | undefined {
    return this.versionsOf(api).find(({ version }) => version === api.version);
  }
}

const AGGREGATED = ["v2", "v2beta1"].map(
  (version) => `application/json;g=apidiscovery.k8s.io;v=${version};as=APIGroupDiscoveryList`,
);

function fromAggregated(answer: unknown): Discovery {
  const versions = objectsAt(answer, "items").flatMap((item) =>
    objectsAt(item, "versions").map((entry) => ({ group: textAt(item, "metadata", "name") ?? "", entry })),
  );
  const resources = versions.flatMap(({ group, entry }) =>
    objectsAt(entry, "resources").map((resource) => ({
      group,
      version: String(entry.version),
      kind: textAt(resource, "responseKind", "kind") ?? "",
      plural: String(resource.resource),
      namespaced: resource.scope === "Namespaced",
      verbs: textsAt(resource, "verbs"),
    })),
  );
  return new Discovery(
    resources,
    versions.filter(({ entry }) => entry.freshness === "Stale").map(({ group }) => group),
  );
}

async function fromGroupVersion(transport: ApiTransport, apiVersion: string): Promise<Discovery> {
  const { group, version } = gvkOf({ apiVersion, kind: "" });
  const answer = await transport.send({ path: rootOf({ group, version }), probe: true }).catch(() => undefined);
  const resources = objectsAt(answer, "resources")
    .filter(({ name }) => !String(name).includes("/"))
    .map((resource) => ({
      group,
      version,
      kind: String(resource.kind),
      plural: String(resource.name),
      namespaced: resource.namespaced === true,
      verbs: textsAt(resource, "verbs"),
    }));
  return new Discovery(resources, answer === undefined ? [group] : []);
}

export function rootOf(api: Pick<Gvk, "group" | "version">): string {
  return `${api.group === "" ? "/api" : "/apis"}/${apiVersionOf(api)}`;
}

export async function discover(transport: ApiTransport): Promise<Discovery> {
  const accept = [...AGGREGATED, "application/json"].join(",");
  const answers = await Promise.all(["/api", "/apis"].map((path) => transport.send({ path, accept })));
  // Before Kubernetes 1.27 the answers only name the group versions.
  const listed = answers.flatMap((answer) => [
    ...textsAt(answer, "versions"),
    ...objectsAt(answer, "groups").flatMap((group) =>
      objectsAt(group, "versions").map((entry) => String(entry.groupVersion)),
    ),
  ]);
  const parts = [
    ...answers.map(fromAggregated),
    ...(await Promise.all(listed.map((name) => fromGroupVersion(transport, name)))),
  ];
  return new Discovery(
    parts.flatMap((part) => part.resources),
    parts.flatMap((part) => part.silentGroups),
  );
}
