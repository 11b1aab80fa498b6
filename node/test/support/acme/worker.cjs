require("node:worker_threads").parentPort.postMessage(require("./cli.cjs").loadsStowaway());
