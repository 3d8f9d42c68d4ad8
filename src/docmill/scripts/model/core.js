// The objects that a CAF script sees, with the methods of the Java classes of the same names. They hold no state of
// the task: each method calls Python. Python takes `dispatch`, and raises events through it.
//
// This file is loaded for every script of every task, so it has only what a workflow's script always uses. The other
// files of this folder are loaded when a script first needs them.
// Each file is joined into one line: give each comment a line of its own, and end each statement with a semicolon.
globalThis.dispatch = function (host, parse, stringify) {
  delete globalThis.host;

  // Python gets the two lists as one. A reply that starts with "!" is an exception.
  function call(name, address = [], given = []) {
    const reply = host(stringify([name, address, given]));
    if (reply[0] === "!") throw new RuntimeException(parse(reply.slice(1)));
    return parse(reply);
  }

  const loaded = {};
  const load = file => loaded[file] ??= (0, eval)(call("source", [file]))(core);

  class RuntimeException extends Error {
    getMessage() { return this.message; }
    getLocalizedMessage() { return this.message; }
  }
  class UnsupportedOperationException extends RuntimeException {}

  // Every prototype ends here. A method that its kind lists in `_calls` only calls Python, with the object's address
  // before the arguments. Any other may be in the kind's `_file`, which adds its methods to the prototypes.
  const missing = new Proxy({}, {
    get(_, name, object) {
      const prototype = kinds[object._kind];
      if (prototype._calls.split(" ").includes(name)) {
        return prototype[name] = function (...given) { return call(this._kind + "." + name, this._address, given); };
      }
      const file = prototype._file;
      if (loaded[file]) return Object.prototype[name];
      load(file);
      return object[name];
    },
  });
  class Part {
    getApplication() { return application; }
    toJSON() { return {}; }
  }
  Object.setPrototypeOf(Part.prototype, missing);

  class Collection extends Part {
    [Symbol.iterator]() { return this._items().values(); }
    forEach(action) { this.stream().forEach(action); }
    stream() { return make("stream", this._items()); }
    size() { return this._items().length; }
    isEmpty() { return !this.size(); }
    iterator() { return load("streams").iterator(this._items()); }
  }

  const kinds = {};
  function define(_kind, Base, _file, _calls, Class) {
    // The names are set before the prototype, so that setting them does not pass through the proxy.
    kinds[_kind] = Object.setPrototypeOf(Object.assign(Class?.prototype ?? {}, { _kind, _file, _calls }), Base.prototype);
  }

  // For a stream and an optional, the owner is the content.
  function make(kind, _owner, _address = []) {
    return { __proto__: kinds[kind], _owner, _address };
  }

  define("stream", Part, "streams", "", class {
    forEach(action) { for (const item of this._owner) action(item); }
    anyMatch(test) { return this._owner.some(item => test(item)); }
    findFirst() { return make("optional", this._owner[0] ?? null); }
  });
  define("optional", Part, "streams", "", class {
    orElseThrow(supplyError) { return this._owner ?? load("streams").throwEmpty(supplyError); }
  });
  define("value", Part, "documents", "getReference", class {
    isStringValue() { return !this._address[0].encoding || call("value.isStringValue", this._address); }
    getStringValue() { return this._address[0].encoding ? call("value.getStringValue", this._address) : this._address[0].data; }
  });
  define("values", Collection, "documents", "", class {
    _items() { return this._address.map(value => make("value", this._owner, [value])); }
  });
  define("field", Part, "documents", "hasValues hasChanges clear reset addReference setReference", class {
    getStringValues() { return Object.freeze(Object.setPrototypeOf(call("field.getStringValues", this._address), List.prototype)); }
    getValues() { return make("values", this, call("field.getValues", this._address)); }
    add(value) { call("field.add", this._address, [convert(value)]); }
    set(value) { call("field.set", this._address, [convert(value)]); }
  });
  define("fields", Collection, "documents", "reset");
  define("failure", Part, "documents", "");
  define("failures", Collection, "documents", "isChanged reset clear");
  define("subdocuments", Collection, "documents", "reset", class {
    _items() { return call("subdocuments.list", this._address).map(documentOf); }
  });
  define("document", Part, "documents", "getReference setReference resetReference hasChanges reset delete isDeleted", class {
    getTask() { return task; }
    getRootDocument() { return root; }
    getCustomData(key) { return task.getCustomData(key); }
    getField(name) { return this._parts["field " + name] ??= make("field", this, [this._address[0], name]); }
    getFailures() { return this._parts.failures ??= make("failures", this, this._address); }
    getSubdocuments() { return this._parts.subdocuments ??= make("subdocuments", this, this._address); }
  });
  define("queue", Part, "documents", "set getName disable reset isEnabled");
  define("customData", Part, "documents", "get", class {
    put(key, value) { return call("customData.put", [key, typeof value === "number" ? String(value) : value]); }
    putAll(values) { for (const pair of values instanceof Map ? values : Object.entries(values)) this.put(pair[0], pair[1]); }
  });
  define("response", Part, "documents", "", class {
    getSuccessQueue() { return successQueue; }
    getFailureQueue() { return failureQueue; }
    getCustomData() { return customData; }
  });
  define("script", Part, "scripts", "install uninstall isInstalled load unload isLoaded getName setName getIndex getScript "
    + "getObject setScriptInline setScriptByReference setScriptByUrl");
  define("scripts", Collection, "scripts", "uninstallAll");
  define("task", Part, "documents", "getCustomData", class {
    getResponse() { return response; }
    getScripts() { return scripts; }
  });
  define("application", Part, "java", "", class {
    getName() { return worker.name; }
    getVersion() { return worker.version; }
    getInputMessageProcessor() { return make("processor"); }
  });
  define("processor", Part, "documents", "", class {
    getProcessSubdocumentsSeparately() { return worker.processSubdocuments; }
  });

  const convert = value => typeof value === "string" ? value : load("bytes").convert(value);

  // A Java list is also an array.
  class List {
    get(index) { return index in this ? this[index] : load("streams").throwOutOfBounds(this, index); }
    size() { return this.length; }
    isEmpty() { return !this.length; }
    contains(item) { return this.includes(item); }
    stream() { return make("stream", this); }
    iterator() { return load("streams").iterator(this); }
    toString() { return "[" + this.join(", ") + "]"; }
  }
  Object.setPrototypeOf(List.prototype, Array.prototype).constructor = Array;

  // Python numbers the documents and the scripts. The same number always gives the same object.
  const documents = [];
  const documentOf = number => documents[number] ??= { __proto__: kinds.document, _address: [number], _parts: {} };
  const [scriptNumber, worker] = call("start");
  const thisScript = make("script", null, [scriptNumber]);
  const root = documentOf(0);
  const task = make("task");
  const response = make("response");
  const successQueue = make("queue", response, ["success"]);
  const failureQueue = make("queue", response, ["failure"]);
  const customData = make("customData", response);
  const scripts = make("scripts");
  const application = make("application");

  const logContext = {};
  const classes = {
    __proto__: null,
    "java.lang.RuntimeException": RuntimeException,
    "java.lang.UnsupportedOperationException": UnsupportedOperationException,
    "java.lang.System": { getenv: name => call("getenv", [name]), currentTimeMillis: Date.now },
    "java.util.ArrayList": function (items) { return load("streams").arrayList(items); },
    "java.util.UUID": { randomUUID: () => call("randomUUID") },
    "java.net.URL": String,
    "org.slf4j.MDC": {
      put: Reflect.set.bind(null, logContext),
      get: Reflect.get.bind(null, logContext),
      remove: Reflect.deleteProperty.bind(null, logContext),
    },
    "com.hpe.caf.worker.document.model.ScriptEngineType": { GRAAL_JS: "GRAAL_JS", valueOf: name => call("engineNamed", [name]) },
  };
  const core = { call, load, make, kinds, List, documentOf, classes, logContext, worker, task, thisScript, RuntimeException };

  // The first use of one of these globals loads java.js.
  const later = path => new Proxy(function () {}, {
    get: (_, name) => load("java")[path][name],
    apply: (_, __, given) => load("java")[path](...given),
  });
  for (const name of ["java", "com", "org", "console", "print"]) globalThis[name] = later(name);
  globalThis.thisScript = thisScript;
  globalThis.Java = { type: name => classes[name] ?? load("java").type(name), from: items => [...items], to: items => items };
  RuntimeException.prototype.name = "java.lang.RuntimeException";

  // A request is [hook, the document's number, [an error's message and stack]], or [] for `thisScriptObject`.
  // The reply to a hook says whether the script set `cancel` or `handled`.
  return request => {
    try {
      const [hook, number, error] = parse(request);
      if (!hook) return load("scripts").copyOf(globalThis.thisScriptObject);
      const handler = globalThis[hook];
      if (typeof handler !== "function") return "false";
      const event = { application, task, rootDocument: root };
      if (number !== null) event.document = documentOf(number);
      if (error) event.error = Object.assign(new RuntimeException(error[0]), { _trace: error[1] });
      const flag = { onBeforeProcessDocument: "cancel", onError: "handled" }[hook];
      if (flag) event[flag] = false;
      handler(event);
      return flag && event[flag] ? "true" : "false";
    } catch (thrown) {
      return "!" + stringify([thrown instanceof RuntimeException ? thrown.message : String(thrown), thrown?.stack ?? ""]);
    }
  };
}(host, JSON.parse, JSON.stringify);
