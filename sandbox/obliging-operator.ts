import { createServer } from "node:https";
import { json } from "node:stream/consumers";
import { dig, objectsAt } from "../provider/common/json.js";
import { uncheckedContainersOf } from "../provider/k8s/pods.js";
import type { Api } from "./cluster/api.js";
import type { Attachment } from "./node/model.js";
import { serveAt, WEBHOOK_FILES } from "./node/serving.js";

function answer(review: unknown): object {
  const request = dig(review, "request");
  const convertedObjects = objectsAt(request, "objects").map((object) => ({
    ...object,
    apiVersion: dig(request, "desiredAPIVersion"),
  }));
  const verdict =
    dig(review, "kind") === "ConversionReview"
      ? { result: { status: "Success" }, convertedObjects }
      : { allowed: true };
  return {
    apiVersion: dig(review, "apiVersion"),
    kind: dig(review, "kind"),
    response: { uid: dig(request, "uid"), ...verdict },
  };
}

/** Plays an operator's webhooks, over the certificate that it was given. It admits all, and converts by relabelling. */
export function obligingOperator(api: Api, image: Attachment["image"] = /./): Attachment {
  return {
    image,
    async start(pod, { files }) {
      const [cert, key] = [files[`${WEBHOOK_FILES}.crt`], files[`${WEBHOOK_FILES}.key`]];
      if (!cert || !key) return undefined;
      const server = createServer({ cert, key }, (request, response) => {
        json(request).then(
          (review) => response.setHeader("content-type", "application/json").end(JSON.stringify(answer(review))),
          () => response.writeHead(400).end(),
        );
      });
      const services = await api.list({ apiVersion: "v1", kind: "Service", namespace: pod.metadata.namespace });
      const ports = [
        ...services.flatMap((service) => objectsAt(service, "spec", "ports").map(({ targetPort }) => targetPort)),
        ...uncheckedContainersOf(pod.spec).flatMap((container) =>
          objectsAt(container, "ports").map(({ containerPort }) => containerPort),
        ),
      ].filter((port) => typeof port === "number");
      return serveAt(server, ...ports);
    },
  };
}
