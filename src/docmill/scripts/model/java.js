// The Java classes that few scripts use, the application's services, and logging.
(({ call, load, make, kinds, classes, logContext, worker }) => {
  const stored = key => call("value.read", [{ data: key, encoding: "storage_ref" }]);
  const encode = data => load("bytes").encode(data.readAllBytes?.() ?? data);
  const configuration = {
    getWorkerName: () => worker.name,
    getWorkerVersion: () => worker.version,
    getOutputQueue: () => worker.successQueue,
    getFailureQueue: () => worker.failureQueue,
  };
  const services = {
    "com.hpe.caf.api.worker.DataStore": {
      retrieve: key => load("bytes").inputStream(stored(key)),
      size: key => atob(stored(key)).length,
      store: (data, prefix) => call("store.write", [encode(data), prefix ?? ""]),
    },
    "com.hpe.caf.api.Codec": {
      serialise: value => load("bytes").decode(call("value.getValue", [{ data: JSON.stringify(value) }])),
      deserialise: data => JSON.parse(call("value.getStringValue", [encode(data)])),
    },
    "com.hpe.caf.api.ConfigurationSource": { getConfiguration: () => configuration },
    "com.hpe.caf.worker.document.config.DocumentWorkerConfiguration": null,
  };
  for (const [name, _service] of Object.entries(services)) classes[name] = { _service, class: { _service } };
  classes["java.util.stream.Collectors"] = {
    toList: () => items => load("streams").arrayList(items),
    joining: (separator = "") => items => items.join(separator),
  };

  Object.assign(kinds.application, {
    getService: Class => Class?._service ?? null,
    getServiceLocator() { return this; },
    getBatchSizeController: () => Object.assign(make("processor"), {
      getMaximumBatchSize: () => worker.maxBatchSize,
      getMaximumBatchTime: () => worker.maxBatchTime,
    }),
  });

  function type(name) {
    if (name in classes) return classes[name];
    throw new TypeError(`The Java class ${name} is not available in docmill.`);
  }

  // A path such as java.lang.System is a package until a part starts with a capital letter.
  const javaPackage = prefix => new Proxy({}, {
    get(_, part) {
      if (typeof part !== "string") return undefined;
      return /^[A-Z]/.test(part) ? type(`${prefix}.${part}`) : javaPackage(`${prefix}.${part}`);
    },
  });

  const print = (...words) => void call("log", [words.map(String).join(" "), logContext]);
  return {
    type,
    print,
    console: { log: print, debug: print, info: print, warn: print, error: print },
    java: javaPackage("java"),
    com: javaPackage("com"),
    org: javaPackage("org"),
  };
});
