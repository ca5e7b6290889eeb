import { deadlineIn, pollUntil } from "../common/async.js";
import { UnavailableError } from "../common/errors.js";
import { objectsAt, textAt, textsAt } from "../common/json.js";
import { rulesFor } from "../k8s/kinds.js";
import { apiVersionOf, gvkOf, type Gvk, type KubeObject } from "../k8s/objects.js";
import { crdFor, type Crd } from "../k8s/types.js";
import { hasCode } from "./errors.js";
import type { ApiTransport } from "./transport.js";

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

const STARTING_SECONDS = 60;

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

/** Asks the server of one group version itself. Only its 404 says that there is none. */
export async function fromGroupVersion(transport: ApiTransport, apiVersion: string, probe = true): Promise<Discovery> {
  const { group, version } = gvkOf({ apiVersion, kind: "" });
  const answer = await transport
    .send({ path: rootOf({ group, version }), probe })
    .catch((error: unknown) => (hasCode(error, 404) ? {} : undefined));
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

/** A server answers before it has loaded its CRDs and APIServices. Its other checks say nothing about discovery. */
function isStarting(transport: ApiTransport): Promise<boolean> {
  return transport.send({ path: "/readyz", accept: "*/*", probe: true }).then(
    () => false,
    (error: unknown) =>
      hasCode(error, 500) && /^\[-\](poststarthook\/|autoregister-completion)/m.test(String(error.status)),
  );
}

/** Waits for an API server that is starting, as a kind that it doesn't list yet would count as absent. */
export async function discover(transport: ApiTransport, seconds = STARTING_SECONDS): Promise<Discovery> {
  const discovery = await pollUntil(deadlineIn(seconds), async () => {
    const [starting, listed] = await Promise.all([isStarting(transport), listedBy(transport)]);
    return starting ? undefined : listed;
  });
  if (discovery) return discovery;
  throw new UnavailableError(
    "The API server is still starting, and doesn't list all its kinds yet. Run again in a moment.",
  );
}

async function listedBy(transport: ApiTransport): Promise<Discovery> {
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

export function isNamespaced(
  object: Pick<KubeObject, "apiVersion" | "kind">,
  candidates: readonly KubeObject[],
  discovery: Discovery | undefined,
): boolean {
  const crd = crdFor(object, candidates);
  if (crd) return (crd as Crd).spec.scope !== "Cluster";
  return discovery?.versionsOf(gvkOf(object))[0]?.namespaced ?? !rulesFor(object).clusterScoped;
}
