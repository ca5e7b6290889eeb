export { corpusFolder, corpusSkip } from "../../sandbox/corpus.js";
