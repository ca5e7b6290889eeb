import { OlmError } from "../common/errors.js";
import { parseQuietly, textsAt } from "../common/json.js";
import { NotHeldError, type Repository } from "./repository.js";
import type { PullOptions } from "./session.js";
import { ImageSources } from "./sources.js";
import { readDocument } from "./transport.js";

const MOST_PAGES = 200;

async function tagsIn(repository: Repository): Promise<string[]> {
  const { name } = repository.target;
  const pages: string[][] = [];
  // ECR refuses a larger page.
  let query: string | undefined = "?n=1000";
  while (query !== undefined) {
    if (pages.length === MOST_PAGES) throw new OlmError(`${name} lists more than ${MOST_PAGES} pages of tags.`);
    const response = await repository.get(`tags/list${query}`, "tags");
    pages.push(textsAt(parseQuietly((await readDocument(response, `The tag list of ${name}`)).toString()), "tags"));
    query = /<[^>?]*(\?[^>]*)>\s*;\s*rel="?next/.exec(response.header("link") ?? "")?.[1];
  }
  return pages.flat();
}

/** Empty where the registry says that it has no such repository. */
export function listTags(repository: string, options: PullOptions): Promise<string[]> {
  return new ImageSources(repository, options).ask(tagsIn).catch((error: unknown) => {
    if (error instanceof NotHeldError) return [];
    throw error;
  });
}
