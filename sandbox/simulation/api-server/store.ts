import { groupKindOf, type KubeObject } from "../../../provider/k8s/objects.js";
import { received } from "./values.js";

/** One change of one object. A create has no `before`, and a removal no `after`. */
export interface Write {
  /** The client whose request caused it. */
  readonly by: string;
  /** A controller made it, in consequence of that request. */
  readonly indirect: boolean;
  readonly object: KubeObject;
  readonly before?: KubeObject;
  readonly after?: KubeObject;
}

function nameOf({ name, namespace = "" }: { name: string; namespace?: string }): string {
  return `${namespace}/${name}`;
}

/** The cluster's objects, and the log of every change to them. */
export class Store {
  readonly log: Write[];
  /** To whom the next writes are put down. */
  author = { by: "kubernetes", indirect: true };
  private readonly kinds = new Map<string, Map<string, KubeObject>>();

  constructor(original?: Store) {
    this.log = original?.log.slice() ?? [];
    for (const [groupKind, objects] of original?.kinds ?? []) this.kinds.set(groupKind, new Map(objects));
  }

  get(groupKind: string, name: string, namespace?: string): KubeObject | undefined {
    return this.kinds.get(groupKind)?.get(nameOf({ name, namespace }));
  }

  list(groupKind: string): KubeObject[] {
    return [...(this.kinds.get(groupKind)?.values() ?? [])];
  }

  filter(matches: (object: KubeObject) => boolean): KubeObject[] {
    const found: KubeObject[] = [];
    for (const objects of this.kinds.values())
      for (const object of objects.values()) if (matches(object)) found.push(object);
    return found;
  }

  /** Stores the object at a new resource version. One whose deletion nothing holds up any more is removed instead. */
  put(object: KubeObject): KubeObject {
    const { metadata } = object;
    const objects = this.kinds.get(groupKindOf(object)) ?? new Map<string, KubeObject>();
    this.kinds.set(groupKindOf(object), objects);
    const before = objects.get(nameOf(metadata));
    // As in etcd, no object has version 1.
    const resourceVersion = String(this.log.length + 2);
    const uid = before?.metadata.uid ?? `uid-${resourceVersion}`;
    const stored = received({ ...object, metadata: { ...metadata, uid, resourceVersion } });
    const after = metadata.deletionTimestamp && !metadata.finalizers?.length ? undefined : stored;
    if (after) objects.set(nameOf(metadata), after);
    else objects.delete(nameOf(metadata));
    this.log.push({ ...this.author, object: stored, before, after });
    return stored;
  }
}
