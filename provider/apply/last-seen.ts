import { keyOf, type KubeObject, type ObjectRef } from "../k8s/objects.js";
import { valueOf, type LiveState, type Seen } from "../model/live.js";

/** What a run last read or wrote of each object. It may be out of date, so only `ObjectTask.presume` may use it. */
export class LastSeen {
  private readonly objects = new Map<string, Seen<KubeObject>>();

  note(subject: KubeObject | ObjectRef, live: Seen<KubeObject>): void {
    this.objects.set(keyOf(subject), live);
  }

  noteAll(state: LiveState): void {
    for (const [key, { live }] of state) this.objects.set(key, live);
  }

  forget(subject: KubeObject | ObjectRef): void {
    this.objects.delete(keyOf(subject));
  }

  /** Nothing where it couldn't be read, or was seen at another API version. */
  of(subject: KubeObject | ObjectRef): Seen<KubeObject> | undefined {
    const live = this.objects.get(keyOf(subject));
    return live?.is === "absent" || valueOf(live)?.apiVersion === subject.apiVersion ? live : undefined;
  }
}
