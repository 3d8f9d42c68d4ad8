// The methods of documents, their parts and the response that core.js leaves out.
(({ call, load, make, kinds, documentOf, task }) => {
  function owner() { return this._owner; }
  const member = name => function () { return this._address[0][name] ?? null; };
  const methods = {
    document: {
      getParentDocument() {
        const number = call("document.getParentDocument", this._address);
        return number === null ? null : documentOf(number);
      },
      getFields() { return this._parts.fields ??= make("fields", this, this._address); },
      hasSubdocuments() { return !this.getSubdocuments().isEmpty(); },
      addFailure(id, message) { this.getFailures().add(id, message); },
    },
    subdocuments: {
      getDocument: owner,
      get(index) { return documentOf(call("subdocuments.get", this._address, [index])); },
      add(reference) { return documentOf(call("subdocuments.add", this._address, [reference])); },
    },
    fields: {
      getDocument: owner,
      get(name) { return this._owner.getField(name); },
      _items() { return call("fields.names", this._address).map(name => this.get(name)); },
    },
    field: {
      getDocument: owner,
      getName() { return this._address[1]; },
    },
    values: { getField: owner },
    value: {
      getField: owner,
      isReference() { return this._address[0].encoding === "storage_ref"; },
      getValue() { return load("bytes").decode(call("value.getValue", this._address)); },
      openInputStream() { return load("bytes").inputStream(call("value.read", this._address)); },
    },
    failures: {
      getDocument: owner,
      add(id, message, error) { call("failures.add", this._address, [id, message, error && (error._trace ?? `${error}`)]); },
      _items() { return call("failures.list", this._address).map(data => make("failure", this._owner, [data])); },
    },
    failure: {
      getDocument: owner,
      getFailureId: member("failureId"),
      getFailureMessage: member("failureMessage"),
      getFailureStack: member("failureStack"),
    },
    queue: { getResponse: owner },
    customData: {
      getResponse: owner,
      remove(key) { return this.put(key, null); },
    },
    response: { getTask: () => task },
    task: { getDocument: () => documentOf(0), getService: () => null },
  };
  for (const kind in methods) Object.assign(kinds[kind], methods[kind]);
  return methods;
});
