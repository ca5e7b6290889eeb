import { MemoryApiServer, memoryTransport } from "../../../sandbox/simulation/api-server/index.js";
import { apiContract } from "../../support/api-contract.js";

const server = new MemoryApiServer();

apiContract(memoryTransport((request) => server.handle(request, "pulumi-olm")).send);
